package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelOption;
import io.netty.channel.epoll.EpollChannelOption;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.unix.UnixChannelOption;
import java.io.IOException;
import java.net.BindException;
import java.net.SocketOption;
import java.net.StandardSocketOptions;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What frameworks ask of one transport or another, beyond what NIO and epoll have in common. */
@EnabledOnOs(OS.LINUX)
class FrameworkNeedsTest extends Rig {
  /** The constants of the module jdk.net are not on the tests' module path. */
  @SuppressWarnings("unchecked") // the keep-alive's options are all numbers
  private static SocketOption<Integer> jdkOption(String name) throws IOException {
    try (var socket = SocketChannel.open()) {
      return (SocketOption<Integer>)
          socket.supportedOptions().stream()
              .filter(option -> option.name().equals(name))
              .findAny()
              .orElseThrow();
    }
  }

  /** Returns the idle time, the interval and the count that the kernel has for a channel. */
  private static List<Integer> keepAliveOf(Peer peer) throws IOException {
    SocketChannel socket = peer.channel().connection().socket();
    assertThat(socket.getOption(StandardSocketOptions.SO_KEEPALIVE)).isTrue();
    return List.of(
        socket.getOption(jdkOption("TCP_KEEPIDLE")),
        socket.getOption(jdkOption("TCP_KEEPINTERVAL")),
        socket.getOption(jdkOption("TCP_KEEPCOUNT")));
  }

  @Test
  void aDeadHostIsFoundByKeepAliveThoughNobodyAskedForIt() throws IOException {
    Peer server = connect();

    assertThat(keepAliveOf(client)).containsExactly(10, 5, 4);
    assertThat(keepAliveOf(server)).containsExactly(10, 5, 4);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eachTransportsKeepAliveOptionsReachTheKernel(boolean fallsBack) throws IOException {
    var bootstrap = fallsBack ? loops.clientWithoutDevice() : loops.client();
    bootstrap
        .option(TCP_FALLBACK, fallsBack)
        .option(NioChannelOption.of(StandardSocketOptions.SO_KEEPALIVE), true)
        .option(NioChannelOption.of(jdkOption("TCP_KEEPIDLE")), 70)
        .option(NioChannelOption.of(jdkOption("TCP_KEEPINTERVAL")), 20)
        .option(NioChannelOption.of(jdkOption("TCP_KEEPCOUNT")), 3);
    var server =
        loops
            .server()
            .option(TCP_FALLBACK, fallsBack)
            .childOption(ChannelOption.SO_KEEPALIVE, true)
            .childOption(EpollChannelOption.TCP_KEEPIDLE, 60)
            .childOption(EpollChannelOption.TCP_KEEPINTVL, 7)
            .childOption(
                ChannelOption.valueOf("io.netty.channel.uring.IoUringChannelOption#TCP_KEEPCNT"),
                9);

    Peer accepted = connect(bootstrap, bind(server));

    assertThat(keepAliveOf(client)).containsExactly(70, 20, 3);
    assertThat(keepAliveOf(accepted)).containsExactly(60, 7, 9);
    var config = client.channel().config();
    assertThat(config.getOption(EpollChannelOption.TCP_KEEPCNT)).isEqualTo(3);
    config.setOption(EpollChannelOption.TCP_USER_TIMEOUT, 170_000);
    assertThat(keepAliveOf(client)).containsExactly(70, 20, 5);
    assertThatThrownBy(() -> config.setOption(EpollChannelOption.TCP_KEEPCNT, 128))
        .isInstanceOf(ChannelException.class)
        .hasMessageContaining("from 1 to 127");
  }

  @Test
  void optionsThatOnlyTuneAreTakenAndOneThatProtectsIsNot() {
    var config = new RdmaSocketChannel(loops.fabric.client()).config();

    assertThat(config.getOption(EpollChannelOption.TCP_CORK)).isFalse();
    Map<ChannelOption<?>, Object> tuning =
        Map.of(
            EpollChannelOption.TCP_CORK, true,
            EpollChannelOption.TCP_QUICKACK, false,
            EpollChannelOption.TCP_NOTSENT_LOWAT, 16_384L,
            EpollChannelOption.SO_BUSY_POLL, 50,
            ChannelOption.TCP_FASTOPEN_CONNECT, true);
    assertThat(config.setOptions(tuning)).isTrue();
    assertThat(config.getOptions()).containsAllEntriesOf(tuning);
    assertThat(config.setOption(EpollChannelOption.TCP_MD5SIG, Map.of())).isFalse();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void serversShareAPortIfAllAskTo(boolean fallsBack) {
    var sharing =
        loops.server().option(TCP_FALLBACK, fallsBack).option(UnixChannelOption.SO_REUSEPORT, true);
    Channel first = bind(sharing);
    Channel second = channelOf(tryToBind(sharing, first.localAddress()));
    assertThat(causeOf(tryToBind(loops.server(), first.localAddress())))
        .isInstanceOf(BindException.class);

    await(first.close());

    assertTalks(connect(loops.client(), second));
  }

  /** Reactor Netty retries a request on a stale connection only for these words. */
  @Test
  void aResetIsByPeer() {
    Peer server = connect();
    assertTalks(server);
    server.channel().config().setSoLinger(0);

    server.channel().close();

    assertThat(await(client.failure)).hasMessageStartingWith("Connection reset by peer");
  }

  /** gRPC takes a write that fails before it has heard of the loss for UNKNOWN. */
  @Test
  void aWriteThatWasQueuedAsThePeerLeftFailsAfterChannelInactive() {
    Peer server = connect();
    assertTalks(server);
    Channel channel = client.channel();
    var knewOfLoss = new CompletableFuture<Boolean>();
    var write =
        channel.newPromise().addListener(_ -> knewOfLoss.complete(client.inactive.isDone()));
    channel
        .closeFuture()
        .addListener(
            _ ->
                channel
                    .eventLoop()
                    .execute(() -> channel.writeAndFlush(Unpooled.buffer().writeByte(1), write)));

    server.channel().close();

    assertThat(await(knewOfLoss)).isTrue();
    assertThat(write.cause()).isInstanceOf(ClosedChannelException.class);
  }
}
