package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.ALLOW_HALF_CLOSURE;
import static io.netty.channel.ChannelOption.AUTO_CLOSE;
import static io.netty.channel.ChannelOption.AUTO_READ;
import static io.netty.channel.ChannelOption.CONNECT_TIMEOUT_MILLIS;
import static io.netty.channel.ChannelOption.SO_LINGER;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.Stage.bytes;

import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelOption;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Netty's common options, also when other threads change them. */
class OptionParityTest extends ParityCases {
  @Override
  void declare() {
    values();
    otherThreads();
  }

  private void values() {
    scenario(
        "the defaults",
        (stage, own) -> {
          stage.connect();
          defaults(own, own.channel().config());
          defaults(own, stage.peer.channel().parent().config());
          own.value(
              "accepted", () -> stage.peer.channel().config().getOption(ChannelOption.TCP_NODELAY));
          own.value("metadata", () -> own.channel().metadata().hasDisconnect());
        });
    scenario(
        "options are set on a connected channel",
        (stage, own) -> {
          stage.connect();
          set(own, ChannelOption.TCP_NODELAY, false);
          set(own, ChannelOption.SO_KEEPALIVE, true);
          set(own, ChannelOption.SO_REUSEADDR, true);
          set(own, ChannelOption.IP_TOS, 16);
          set(own, SO_LINGER, 3);
          set(own, SO_LINGER, -5);
          set(own, ChannelOption.SO_BACKLOG, 5);
          set(own, ChannelOption.SO_BROADCAST, true);
          set(own, ChannelOption.SO_TIMEOUT, 5);
          set(own, ChannelOption.valueOf("of a framework"), 5);
        });
    scenario(
        "bad values are refused",
        (stage, own) -> {
          stage.register();
          set(own, ChannelOption.IP_TOS, 256);
          set(own, ChannelOption.SO_RCVBUF, 0);
          set(own, ChannelOption.SO_SNDBUF, -1);
          set(own, CONNECT_TIMEOUT_MILLIS, -1);
          set(own, ChannelOption.TCP_NODELAY, null);
        });
  }

  @SuppressWarnings("deprecation") // frameworks still set it
  private static void defaults(Trace own, ChannelConfig config) {
    for (ChannelOption<?> option :
        List.of(
            ALLOW_HALF_CLOSURE,
            AUTO_CLOSE,
            AUTO_READ,
            CONNECT_TIMEOUT_MILLIS,
            SO_LINGER,
            ChannelOption.IP_TOS,
            ChannelOption.MAX_MESSAGES_PER_READ,
            ChannelOption.SO_BACKLOG,
            ChannelOption.SO_KEEPALIVE,
            ChannelOption.SO_REUSEADDR,
            ChannelOption.TCP_NODELAY,
            ChannelOption.WRITE_BUFFER_WATER_MARK,
            ChannelOption.WRITE_SPIN_COUNT)) {
      own.value(option.name(), () -> config.getOption(option));
      own.value("listed", () -> config.getOptions().get(option));
    }
  }

  private static <T> void set(Trace own, ChannelOption<T> option, T value) {
    ChannelConfig config = own.channel().config();
    own.value(
        option.name(), () -> config.setOption(option, value) + ", " + config.getOption(option));
  }

  private void otherThreads() {
    scenario(
        "autoRead goes off and on",
        (stage, own) -> {
          stage.connect();
          own.channel().config().setAutoRead(false);
          own.settle();
          stage.peerSays("held");
          Thread.sleep(30);
          own.note("resuming");
          own.channel().config().setAutoRead(true);
          own.until("complete");
        });
    scenarioOfEpoll(
        "autoRead goes off, and the loop turns it on first",
        (stage, own) -> {
          stage.connect();
          offThenOnLoop(own, () -> own.channel().config().setAutoRead(true));
          stage.peerSays("a");
          own.until("complete");
        });
    scenarioOfEpoll(
        "autoRead goes off, and the loop asks for a read first",
        (stage, own) -> {
          stage.connect();
          offThenOnLoop(own, () -> own.channel().read());
          stage.peerSays("a");
          own.until("complete");
        });
    scenario(
        "half-closure is allowed later",
        (stage, own) -> {
          stage.connect();
          own.channel().config().setOption(ALLOW_HALF_CLOSURE, true);
          await(stage.peer.socket().shutdownOutput());
          own.until("ChannelInputShutdownReadComplete");
        });
    scenario(
        "the water marks are lowered",
        (stage, own) -> {
          stage.connect();
          own.channel().config().setWriteBufferWaterMark(new WriteBufferWaterMark(1, 2));
          own.run("write", (channel, promise) -> channel.writeAndFlush(bytes("abc"), promise));
        });
    scenario(
        "the reads are made small",
        (stage, own) -> {
          stage.register();
          own.channel().config().setRecvByteBufAllocator(new FixedRecvByteBufAllocator(2));
          stage.dial(stage.listen(stage.peer));
          stage.peerSays("abcde");
          own.until("read e");
        });
  }

  /** Turns autoRead off on this thread, and has the loop take a step before it hears of that. */
  static void offThenOnLoop(Trace own, Runnable step) {
    var busy = new CompletableFuture<Boolean>();
    var off = new CompletableFuture<Boolean>();
    own.channel()
        .eventLoop()
        .execute(
            () -> {
              busy.complete(true);
              await(off);
              step.run();
            });
    await(busy);
    own.channel().config().setAutoRead(false);
    off.complete(true);
    own.settle();
  }
}
