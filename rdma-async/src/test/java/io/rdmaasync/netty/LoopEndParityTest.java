package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.channel.SingleThreadEventLoop;

/** A loop that shuts down closes its channels. */
class LoopEndParityTest extends ParityCases {
  @Override
  void declare() {
    scenario(
        "of a client",
        (stage, own) -> {
          stage.connect();
          shutDown(own);
        });
    scenario(
        "of a client, on a loop that always has a task",
        (stage, own) -> {
          stage.connect();
          if (own.channel().eventLoop() instanceof SingleThreadEventLoop loop) {
            keepATaskWaiting(loop);
          }
          shutDown(own);
        });
    scenario(
        "of an accepted channel",
        (stage, own) -> {
          stage.accept();
          shutDown(own);
        });
    scenario(
        "of a channel that never connected",
        (stage, own) -> {
          stage.register();
          shutDown(own);
        });
    scenario(
        "of a server",
        (stage, own) -> {
          stage.registerServer();
          own.finish(own.channel().bind(stage.freePort()));
          shutDown(own);
        });
  }

  private static void keepATaskWaiting(SingleThreadEventLoop loop) {
    if (!loop.isShutdown()) {
      loop.execute(
          () -> {
            if (!loop.isShutdown()) {
              loop.executeAfterEventLoopIteration(() -> keepATaskWaiting(loop));
            }
          });
    }
  }

  private static void shutDown(Trace own) {
    await(own.channel().eventLoop().shutdownGracefully(0, 10, SECONDS));
    own.note("terminated");
  }
}
