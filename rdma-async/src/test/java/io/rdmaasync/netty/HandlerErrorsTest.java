package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.rdmaasync.conformance.Await;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An error in one channel's work costs at most that channel, and not its loop's others. */
class HandlerErrorsTest extends Rig {
  private final Peer victim = new Peer();
  private Peer victimsServer;
  private Peer server;

  @BeforeEach
  void connectTwoOnOneLoop() {
    Channel listener = bind(loops.server());
    server = connect(loops.client(), listener);
    await(loops.client().handler(victim).connect(listener.localAddress()));
    victimsServer = nextAccepted();
  }

  @Test
  void anErrorInAReadReachesThePipelineAndClosesThatChannel() {
    var error = new InternalError("no buffer");
    victim.channel().config().setAllocator(failingWith(error));

    victimsServer.say("unreadable");

    assertThat(await(victim.failure)).isSameAs(error);
    await(victim.inactive);
    assertTalks(server);
  }

  private static AbstractByteBufAllocator failingWith(Error error) {
    return new AbstractByteBufAllocator() {
      @Override
      protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
        throw error;
      }

      @Override
      protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
        throw error;
      }

      @Override
      public boolean isDirectBufferPooled() {
        return false;
      }
    };
  }

  @ParameterizedTest
  @ValueSource(strings = {"flush", "read", "shutdownOutput", "close"})
  void aCallAtEveryDepthOfAFullStackLeavesTheLoopWorking(String call) {
    RdmaSocketChannel channel = victim.channel();
    channel.config().setOption(ChannelOption.AUTO_READ, false);
    victimsServer.say("unread");
    Await.until(
        "it has come",
        () ->
            channel.queuePair().orElseThrow().counters().unreadBytes() > 0
                || victim.received().length > 0);
    // Netty's pipeline would log each overflow, so the calls go straight to the transport.
    Channel.Unsafe unsafe = channel.unsafe();
    Runnable step =
        switch (call) {
          case "flush" -> unsafe::flush;
          case "read" -> unsafe::beginRead;
          case "shutdownOutput" -> {
            var promise = channel.newPromise();
            yield () -> channel.shutdownOutput(promise);
          }
          default -> () -> unsafe.close(unsafe.voidPromise());
        };

    await(
        channel
            .eventLoop()
            .submit(
                () -> {
                  channel.write(Unpooled.copiedBuffer("deep", US_ASCII));
                  if (call.equals("flush")) {
                    // An overflow in this step of Netty's own would spoil its queue, and so close
                    // the channel.
                    unsafe.outboundBuffer().addFlush();
                  } else {
                    channel.flush();
                  }
                  callAtEveryDepthUntilItReturns(step);
                }));

    victimsServer.expect("deep");
    switch (call) {
      case "read" -> victim.expect("unread");
      case "flush" -> assertThat(victim.failure).isNotDone();
      default -> await(victimsServer.inactive);
    }
    assertThat(victimsServer.failure).isNotDone();
    assertTalks(server);
  }

  @SuppressWarnings("InfiniteRecursion") // the overflow is the point
  private static void callAtEveryDepthUntilItReturns(Runnable step) {
    try {
      callAtEveryDepthUntilItReturns(step);
    } catch (StackOverflowError _) {
      step.run();
    }
  }
}
