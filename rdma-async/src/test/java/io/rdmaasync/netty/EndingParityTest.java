package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.ALLOW_HALF_CLOSURE;
import static io.netty.channel.ChannelOption.AUTO_READ;
import static io.netty.channel.ChannelOption.SO_LINGER;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.Stage.bytes;

import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.socket.SocketChannel;
import java.util.List;

/** Reading, writing, and every way in which a connection ends. */
class EndingParityTest extends ParityCases {
  /** More than the buffers of any transport take. */
  private static final byte[] FLOOD = new byte[24 << 20];

  @Override
  void declare() {
    ownEnd();
    for (boolean halfClosure : List.of(false, true)) {
      for (boolean reset : List.of(false, true)) {
        peersEnd(halfClosure, reset);
      }
    }
  }

  private static ChannelFuture write(Trace own, String name, Object message) {
    return own.begin(name, (channel, promise) -> channel.writeAndFlush(message, promise));
  }

  private void ownEnd() {
    scenario(
        "bytes go both ways",
        (stage, own) -> {
          stage.connect();
          own.finish(write(own, "write", bytes("ping")));
          own.finish(write(own, "empty", Unpooled.EMPTY_BUFFER));
          own.finish(write(own, "text", "no buffer"));
          stage.peerSays("pong");
          own.until("complete");
        });
    scenario(
        "a closed channel is used",
        (stage, own) -> {
          stage.connect();
          own.begin("unflushed", (channel, promise) -> channel.write(bytes("a"), promise));
          own.run("close", SocketChannel::close);
          own.finish(write(own, "write", bytes("b")));
          own.run("close", SocketChannel::close);
          own.run("output", SocketChannel::shutdownOutput);
          own.run("input", SocketChannel::shutdownInput);
          own.run("both", SocketChannel::shutdown);
          own.value("shut", () -> own.socket().isShutdown());
        });
    scenario(
        "disconnect",
        (stage, own) -> {
          stage.connect();
          own.run("disconnect", SocketChannel::disconnect);
        });
    scenario(
        "a handler closes as it reads",
        (stage, own) -> {
          stage.connect();
          own.on("read", () -> own.begin("close", SocketChannel::close));
          stage.peerSays("bye");
          own.until("unregistered");
        });
    scenario(
        "a listener of a write closes",
        (stage, own) -> {
          stage.connect();
          own.on("write", () -> own.begin("close", SocketChannel::close));
          write(own, "write", bytes("bye"));
          own.until("unregistered");
        });
    scenario(
        "a handler throws",
        (stage, own) -> {
          stage.connect();
          own.on(
              "read",
              () -> {
                throw new IllegalStateException();
              });
          stage.peerSays("a");
          own.until("complete");
        });
    scenario(
        "the output is shut down",
        (stage, own) -> {
          stage.server.childOption(ALLOW_HALF_CLOSURE, true);
          stage.connect();
          own.begin("unflushed", (channel, promise) -> channel.write(bytes("a"), promise));
          own.run("output", SocketChannel::shutdownOutput);
          own.finish(write(own, "write", bytes("b")));
          own.run("output", SocketChannel::shutdownOutput);
          stage.peerSays("still");
          own.until("complete");
          stage.peer.channel().close();
          own.until("unregistered");
        });
    scenario(
        "the input is shut down",
        (stage, own) -> {
          stage.client.option(ALLOW_HALF_CLOSURE, true);
          stage.connect();
          own.run("input", SocketChannel::shutdownInput);
          own.until("ChannelInputShutdownReadComplete");
          own.finish(write(own, "write", bytes("b")));
        });
    scenario(
        "the input is shut down without half-closure, and the peer closes",
        (stage, own) -> {
          stage.connect();
          own.run("input", SocketChannel::shutdownInput);
          await(stage.peer.channel().close());
          Thread.sleep(50);
        });
    scenario(
        "the channel resets",
        (stage, own) -> {
          stage.client.option(SO_LINGER, 0);
          stage.connect();
          own.run("close", SocketChannel::close);
          stage.peer.until("unregistered");
          own.lines.addAll(stage.peer.lines);
        });
    scenario(
        "the channel resets while a write waits",
        (stage, own) -> {
          stage.client.option(SO_LINGER, 0);
          stage.server.childOption(AUTO_READ, false);
          stage.connect();
          write(own, "flood", Unpooled.wrappedBuffer(FLOOD));
          own.run("close", SocketChannel::close);
        });
    scenario(
        "a write waits for the peer to read",
        (stage, own) -> {
          stage.server.childOption(AUTO_READ, false);
          stage.connect();
          var flood = write(own, "flood", Unpooled.wrappedBuffer(FLOOD));
          own.note("waiting");
          stage.peer.channel().pipeline().remove(stage.peer);
          stage.peer.channel().config().setAutoRead(true);
          own.finish(flood);
        });
  }

  private void peersEnd(boolean halfClosure, boolean reset) {
    String how =
        (reset ? "the peer resets" : "the peer closes")
            + (halfClosure ? ", with half-closure" : "");
    String last = halfClosure ? "ChannelInputShutdownReadComplete" : "unregistered";
    scenario(
        how,
        (stage, own) -> {
          stage.client.option(ALLOW_HALF_CLOSURE, halfClosure);
          stage.connect();
          own.begin("unflushed", (channel, promise) -> channel.write(bytes("a"), promise));
          end(stage, reset);
          own.until(last);
        });
    scenario(
        how + ", and the end is read on demand",
        (stage, own) -> {
          stage.client.option(ALLOW_HALF_CLOSURE, halfClosure).option(AUTO_READ, false);
          stage.connect();
          own.channel().read();
          own.settle();
          end(stage, reset);
          own.until(halfClosure ? "ChannelInputShutdownEvent" : "unregistered");
        });
    scenario(
        how + ", and writes go on until one fails",
        (stage, own) -> {
          stage.client.option(ALLOW_HALF_CLOSURE, halfClosure);
          stage.connect();
          end(stage, reset);
          own.until(last);
          Throwable failure = null;
          while (failure == null) {
            failure = Rig.causeOf(own.channel().writeAndFlush(bytes("a")));
          }
          own.until("unregistered");
          own.lines.add(Trace.describe(failure));
        });
  }

  private static void end(Stage stage, boolean reset) {
    if (reset) {
      stage.peerResets();
    } else {
      await(stage.peer.channel().close());
    }
  }
}
