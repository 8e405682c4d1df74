package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.ALLOW_HALF_CLOSURE;
import static io.netty.channel.ChannelOption.CONNECT_TIMEOUT_MILLIS;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.CONNECTION_OPTIONS;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.DefaultEventLoopGroup;
import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.RdmaException;
import io.rdmaasync.conformance.Await;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The first three have the cases of Netty's SocketConnectionAttemptTest, on sockets of our own. */
class ConnectingTest extends Rig {
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRefusalIsAConnectExceptionAndNoEvent(boolean halfClosure) throws IOException {
    var connecting =
        loops.client().option(ALLOW_HALF_CLOSURE, halfClosure).handler(client).connect(deadPort());

    assertThat(causeOf(connecting))
        .isExactlyInstanceOf(ConnectException.class)
        .hasMessageContainingAll("cannot connect to", "refused")
        .hasCauseInstanceOf(RdmaException.class);
    await(connecting.channel().closeFuture());
    assertThat(client.wasActive()).isFalse();
    assertThat(client.inactive).isNotDone();
  }

  @Test
  void aSilentPeerTimesOut() throws IOException {
    var connecting = dialSilentPeer(loops.client().option(CONNECT_TIMEOUT_MILLIS, 200));

    assertThat(causeOf(connecting))
        .isInstanceOf(ConnectTimeoutException.class)
        .hasMessageContaining("time-out of 200 ms");
    await(connecting.channel().closeFuture());
  }

  @Test
  void cancellingClosesTheChannelAndItsSocket() throws IOException {
    var listener = plainListener();
    var connecting = loops.client().handler(client).connect(listener.getLocalSocketAddress());
    try (var socket = listener.accept()) {
      assertThat(connecting.cancel(true)).isTrue();

      await(connecting.channel().closeFuture());
      socket.getInputStream().readAllBytes();
    }
    assertThat(client.wasActive()).isFalse();
  }

  @Test
  void theShorterOfTwoTimeOutsHolds() throws IOException {
    var options = ConnectionOptions.defaults().withConnectTimeout(Duration.ofMillis(150));

    assertThat(causeOf(dialSilentPeer(loops.client().option(CONNECTION_OPTIONS, options))))
        .isInstanceOf(ConnectTimeoutException.class)
        .hasMessageContaining("150 ms");
  }

  private ChannelFuture dialSilentPeer(Bootstrap bootstrap) throws IOException {
    return bootstrap.handler(client).connect(plainListener().getLocalSocketAddress());
  }

  @Test
  void aSecondConnectIsRefusedAndClosingFailsTheFirst() throws IOException {
    var address = plainListener().getLocalSocketAddress();
    Channel channel = channelOf(loops.client().handler(client).register());
    var first = channel.connect(address);

    assertThat(causeOf(channel.connect(address))).isInstanceOf(ConnectionPendingException.class);
    channel.close();
    assertThat(causeOf(first)).isInstanceOf(ClosedChannelException.class);
  }

  @Test
  void connectsFromAChosenAddress() {
    Channel server = bind(loops.server());
    Channel channel = channelOf(loops.client().handler(client).bind(loops.freePort()));
    var chosen = channel.localAddress();

    await(channel.connect(server.localAddress()));

    assertThat(channel.localAddress()).isEqualTo(chosen);
    assertThat(nextAccepted().channel().remoteAddress()).isEqualTo(chosen);
  }

  @Test
  void theLoopsGoOnWhileTheDeviceOpens() {
    var asked = new CompletableFuture<Boolean>();
    var device = new CompletableFuture<Device>();
    var binding =
        tryToBind(
            new ServerBootstrap()
                .group(loops.serverGroup)
                .channelFactory(() -> new RdmaServerSocketChannel(() -> slowly(asked, device))),
            loops.freePort());
    await(asked);
    await(loops.serverGroup.submit(() -> {}));
    assertThat(binding.isDone()).isFalse();
    device.complete(loops.fabric.server());

    var askedAgain = new CompletableFuture<Boolean>();
    var second = new CompletableFuture<Device>();
    new Bootstrap()
        .group(loops.clientGroup)
        .channelFactory(() -> new RdmaSocketChannel(null, () -> slowly(askedAgain, second)))
        .handler(client)
        .connect(channelOf(binding).localAddress());
    await(askedAgain);
    await(loops.clientGroup.submit(() -> {}));
    second.complete(loops.fabric.client());

    assertTalks(nextAccepted());
  }

  private static Device slowly(CompletableFuture<Boolean> asked, CompletableFuture<Device> device) {
    asked.complete(true);
    return await(device);
  }

  @Test
  void aTakenPortIsABindExceptionAndAClosedServersPortIsFree() {
    Channel first = bind(loops.server());
    var address = first.localAddress();
    assertThat(causeOf(tryToBind(loops.server(), address)))
        .isInstanceOf(BindException.class)
        .hasMessageContaining("choose a free port");

    await(first.close());

    assertTalks(connect(loops.client(), channelOf(tryToBind(loops.server(), address))));
  }

  @Test
  void shuttingTheGroupDownClosesItsChannels() {
    Channel server = bind(loops.server());
    Peer accepted = connect(loops.client(), server);
    assertTalks(accepted);

    await(loops.serverGroup.shutdownGracefully(0, 10, SECONDS));

    assertThat(server.closeFuture().isDone()).isTrue();
    assertThat(accepted.inactive).isDone();
    await(client.inactive);
    assertThat(client.failure).isNotDone();
    assertThat(log()).doesNotContain("io.netty");
  }

  @Test
  void closingTheDeviceEndsItsServerAndIsAnIoExceptionAtBothEnds() {
    Channel server = bind(loops.server());
    Peer accepted = connect(loops.client(), server);
    assertTalks(accepted);

    loops.fabric.server().close();

    await(server.closeFuture());
    assertThat(await(accepted.failure)).isInstanceOf(IOException.class);
    assertThat(await(client.failure))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("reset")
        .hasCauseInstanceOf(RdmaException.class);
    await(client.inactive);
  }

  @Test
  void connectionOptionsReachBothEnds() {
    var admitting =
        ConnectionOptions.defaults()
            .withAdmission(
                request ->
                    completedFuture(
                        request.userData().length > 0
                            ? Admission.accept()
                            : Admission.reject("no ticket")));
    Channel server = bind(loops.server().option(CONNECTION_OPTIONS, admitting));

    assertThat(causeOf(loops.client().handler(new Peer()).connect(server.localAddress())))
        .isInstanceOf(ConnectException.class)
        .hasMessageContaining("no ticket");
    var ticket = ConnectionOptions.defaults().withUserData("ticket".getBytes(US_ASCII));
    assertTalks(connect(loops.client().option(CONNECTION_OPTIONS, ticket), server));
  }

  @Test
  void talksToAByteStreamAndRefusesAPlainQueuePair() throws IOException {
    var address = (InetSocketAddress) bind(loops.server()).localAddress();
    Device device = loops.fabric.client();
    assertThat(Await.thrown(Connector.to(device, address).connect()))
        .hasMessageContaining("byte stream");

    var options = ConnectionOptions.defaults().withByteStream();
    try (var stream = await(Connector.to(device, address, options).connect()).stream()) {
      stream.outputStream().write("ping".getBytes(US_ASCII));
      Peer accepted = nextAccepted();
      accepted.expect("ping");
      accepted.say("pong");
      assertThat(stream.inputStream().readNBytes(4)).asString(US_ASCII).isEqualTo("pong");
    }
  }

  @Test
  @SuppressWarnings("unchecked") // each value is of its option's type
  void takesTheCommonOptionsWithoutAWarning() {
    Map<ChannelOption<?>, Object> options =
        Map.of(
            ChannelOption.TCP_NODELAY, false,
            ChannelOption.SO_KEEPALIVE, true,
            ChannelOption.SO_REUSEADDR, true,
            ChannelOption.SO_LINGER, 3,
            ChannelOption.SO_RCVBUF, 70_000,
            ChannelOption.SO_SNDBUF, 80_000,
            ChannelOption.IP_TOS, 16);
    Bootstrap bootstrap = loops.client();
    ServerBootstrap server =
        loops
            .server()
            .option(ChannelOption.SO_BACKLOG, 128)
            .option(ChannelOption.SO_REUSEADDR, true)
            .option(ChannelOption.SO_RCVBUF, 70_000);
    options.forEach(
        (option, value) -> {
          bootstrap.option((ChannelOption<Object>) option, value);
          server.childOption((ChannelOption<Object>) option, value);
        });

    Peer accepted = connect(bootstrap, bind(server));

    assertTalks(accepted);
    assertThat(client.channel().config().getOptions()).containsAllEntriesOf(options);
    assertThat(accepted.channel().config().getOptions()).containsAllEntriesOf(options);
    assertThat(log()).doesNotContain("Unknown channel option");
  }

  @Test
  @SuppressWarnings("deprecation") // programs still have such groups
  void aLoopWithoutIoIsRefusedAsItIsForSockets() {
    var group = new DefaultEventLoopGroup(1);
    try {
      Device device = loops.fabric.client();
      for (var channel :
          List.<Channel>of(new RdmaSocketChannel(device), new RdmaServerSocketChannel(device))) {
        assertThat(catchThrowable(group.register(channel)::sync))
            .hasMessageContaining("incompatible event loop");
      }
    } finally {
      await(group.shutdownGracefully(0, 10, TimeUnit.SECONDS));
    }
  }

  @Test
  void aServerMayCloseAsItAccepts() {
    var failure = new CompletableFuture<Throwable>();
    var oneShot =
        new ChannelInboundHandlerAdapter() {
          @Override
          public void channelRead(ChannelHandlerContext context, Object child) {
            context.fireChannelRead(child);
            context.close();
          }

          @Override
          public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            failure.complete(cause);
          }
        };
    Channel listener = bind(loops.server().handler(oneShot));

    assertTalks(connect(loops.client(), listener));

    await(listener.closeFuture());
    assertThat(failure).isNotDone();
  }
}
