package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.AUTO_READ;
import static io.netty.channel.ChannelOption.CONNECT_TIMEOUT_MILLIS;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.CONNECTION_OPTIONS;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK_WAIT_MILLIS;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler.Sharable;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** On epoll loops, which cannot watch a JDK socket themselves. */
class TcpFallbackTest extends Rig {
  @Sharable
  private static final class Echo extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      context.writeAndFlush(message);
    }
  }

  @Override
  Loops openLoops() {
    return Loops.epoll("in-process");
  }

  /** No pause of the test's own can make this server take an RDMA client for a plain one. */
  private static ServerBootstrap patient(ServerBootstrap server) {
    return server.option(TCP_FALLBACK, true).option(TCP_FALLBACK_WAIT_MILLIS, 25_000);
  }

  private ServerBootstrap hastyServer() {
    return loops.server().option(TCP_FALLBACK, true).option(TCP_FALLBACK_WAIT_MILLIS, 20);
  }

  private Bootstrap tcpClient() {
    return loops.clientWithoutDevice().option(TCP_FALLBACK, true);
  }

  private Socket plainClient(Channel server) throws IOException {
    var socket = loops.fabric.own(new Socket());
    socket.connect(server.localAddress());
    return socket;
  }

  private Peer assertTalksOverTcp(Bootstrap bootstrap, Channel server) {
    await(bootstrap.handler(client).connect(server.localAddress()));
    client.say("ping");
    Peer accepted = nextAccepted();
    accepted.expect("ping");
    accepted.say("pong");
    client.expect("pong");
    assertThat(client.channel().isRdma()).isFalse();
    assertThat(accepted.channel().isRdma()).isFalse();
    assertThat(client.channel().queuePair()).isEmpty();
    assertThat(client.channel().toString()).endsWith(" over TCP");
    assertThat(accepted.channel().remoteAddress()).isEqualTo(client.channel().localAddress());
    return accepted;
  }

  @Test
  void rdmaIsPreferred() {
    var bootstrap =
        loops.client().option(TCP_FALLBACK, true).option(TCP_FALLBACK_WAIT_MILLIS, 25_000);
    Peer server = connect(bootstrap, bind(patient(loops.server())));

    assertTalks(server);
    assertThat(client.channel().isRdma()).isTrue();
    assertThat(server.channel().isRdma()).isTrue();
    assertThat(log()).doesNotContain("uses TCP");
  }

  @Test
  void aClientWithoutADeviceUsesTcpAndBothEndsLogWhy() {
    assertTalksOverTcp(tcpClient(), bind(patient(loops.server())));

    assertThat(log())
        .containsPattern("connection to .* uses TCP and not RDMA: this host has no RDMA device")
        .containsPattern("connection from .* uses TCP and not RDMA: the client began with data");
  }

  @Test
  void aServerWithoutADeviceSendsItsClientsOnToTcp() {
    Channel server = bind(patient(loops.serverWithoutDevice()));

    assertTalksOverTcp(loops.client().option(TCP_FALLBACK, true), server);

    assertThat(hasAccepted()).as("the hello's socket reached the pipeline").isFalse();
    assertThat(log()).contains("takes only TCP, because this host has no RDMA device");
  }

  @Test
  void aClientWhoseQueuePairFailsGoesOnOverTcp() {
    var failing =
        ConnectionOptions.defaults()
            .withBeforeConnect(
                _ -> {
                  throw new IllegalStateException("no memory to lock");
                });

    assertTalksOverTcp(
        loops.client().option(TCP_FALLBACK, true).option(CONNECTION_OPTIONS, failing),
        bind(patient(loops.server())));

    assertThat(log()).containsPattern("uses TCP and not RDMA: .*no memory to lock");
  }

  @Test
  void aPlainEchoServerIsNotTakenForAnAcceptor() {
    try (var nio = Loops.nio("in-process")) {
      var plain =
          new ServerBootstrap()
              .group(nio.serverGroup)
              .channel(NioServerSocketChannel.class)
              .childHandler(new Echo());
      var address = channelOf(plain.bind(loops.freePort())).localAddress();

      assertThat(causeOf(loops.client().handler(new Peer()).connect(address)))
          .hasMessageContaining("own hello back");
      await(loops.client().option(TCP_FALLBACK, true).handler(client).connect(address));
      client.say("ping");
      client.expect("ping");
    }
  }

  /** The server has one thread, and reads each client to its end before it takes the next. */
  @Test
  void aSilentPlainServerIsReachedAfterTheWaitAndIsRemembered() throws IOException {
    var listener = plainListener();
    var bootstrap =
        loops.client().option(TCP_FALLBACK, true).option(CONNECT_TIMEOUT_MILLIS, 3_600_000);

    for (String text : List.of("first", "second")) {
      var peer = new Peer();
      await(bootstrap.clone().handler(peer).connect(listener.getLocalSocketAddress()));
      assertThat(peer.channel().isRdma()).isFalse();
      await(peer.say(text));
      await(peer.channel().close());
    }

    for (String expected : List.of("RDMAASYN", "first", "second")) {
      try (var socket = listener.accept()) {
        assertThat(socket.getInputStream().readAllBytes()).asString(US_ASCII).isEqualTo(expected);
      }
    }
    assertThat(log()).contains("did not answer the RDMA handshake within 500 ms", "a moment ago");
  }

  @Test
  void aServerThatIsSlowToAdmitIsNotTakenForAPlainOne() {
    var slow =
        ConnectionOptions.defaults()
            .withAdmission(
                _ ->
                    new CompletableFuture<Admission>()
                        .completeOnTimeout(Admission.accept(), 3, SECONDS));
    var bootstrap =
        loops.client().option(TCP_FALLBACK, true).option(TCP_FALLBACK_WAIT_MILLIS, 2000);

    connect(bootstrap, bind(patient(loops.server()).option(CONNECTION_OPTIONS, slow)));

    assertThat(client.channel().isRdma()).isTrue();
  }

  @Test
  void nothingFallsBackWithoutTheOption() throws IOException {
    var both = bind(patient(loops.server())).localAddress();
    assertThat(causeOf(loops.clientWithoutDevice().handler(new Peer()).connect(both)))
        .isInstanceOf(ConnectException.class)
        .hasMessageContaining("no RDMA device");
    assertThat(causeOf(tryToBind(loops.serverWithoutDevice(), loops.freePort())))
        .isInstanceOf(BindException.class)
        .hasMessageContaining("no RDMA device");
    var tcpOnly = bind(patient(loops.serverWithoutDevice())).localAddress();
    assertThat(causeOf(loops.client().handler(new Peer()).connect(tcpOnly)))
        .hasMessageContainingAll("the acceptor has no RDMA device", "TCP_FALLBACK");

    await(tcpClient().handler(client).connect(bind(loops.server()).localAddress()));
    client.say("ping");

    assertThat(await(client.failure)).hasMessageContaining("set TCP_FALLBACK on the server");
    assertThat(client.received()).isEmpty();
    assertThat(hasAccepted()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"G", "RDMAx", "RDMAASYx and more than the magic's length"})
  void theBytesThatWereLookedAtReachThePipeline(String text) throws IOException {
    plainClient(bind(patient(loops.server()))).getOutputStream().write(text.getBytes(US_ASCII));

    nextAccepted().expect(text);
  }

  /** It also has the case of Netty's readMustBePendingUntilChannelIsActive, on loopback. */
  @Test
  void aServerThatSpeaksFirstDoesSoAfterTheWait() {
    Channel channel = channelOf(tcpClient().option(AUTO_READ, false).handler(client).register());
    channel.read();
    await(channel.connect(bind(hastyServer()).localAddress()));

    nextAccepted().say("220 ready");

    client.expect("220 ready");
    assertThat(log()).contains("began no RDMA handshake within 20 ms");
  }

  @Test
  void aHandshakeThatComesAfterTheWaitIsNotTakenForData() throws IOException {
    Socket slow = plainClient(bind(hastyServer()));
    Peer accepted = nextAccepted();

    slow.getOutputStream().write("RDMAASYN".getBytes(US_ASCII));

    assertThat(await(accepted.failure)).hasMessageContaining("raise TCP_FALLBACK_WAIT_MILLIS");
    await(accepted.inactive);
    assertThat(accepted.received()).isEmpty();
  }

  @Test
  void plainClientsDoNotGetPastAdmissionOrTls() throws Exception {
    var closed =
        ConnectionOptions.defaults().withAdmission(_ -> completedFuture(Admission.reject("no")));
    Socket socket = plainClient(bind(patient(loops.server()).option(CONNECTION_OPTIONS, closed)));
    socket.getOutputStream().write('G');
    assertThat(socket.getInputStream().read()).isEqualTo(-1);
    assertThat(hasAccepted()).isFalse();

    var tls = ConnectionOptions.defaults().withTls(SSLContext.getDefault());
    var server = patient(loops.server()).option(CONNECTION_OPTIONS, tls);
    assertThat(causeOf(tryToBind(server, loops.freePort()))).hasMessageContaining("SslHandler");
    var bootstrap = tcpClient().option(CONNECTION_OPTIONS, tls).handler(client);
    assertThat(causeOf(bootstrap.connect(deadPort()))).hasMessageContaining("SslHandler");
  }

  @Test
  void largeHeapBuffersAndFilesWaitForASlowReader(@TempDir Path folder) throws IOException {
    Peer server = assertTalksOverTcp(tcpClient(), bind(patient(loops.server())));
    byte[] data = Bytes.pattern(3, 16 << 20);
    Path file = Files.write(folder.resolve("data"), data);
    server.channel().config().setAutoRead(false);

    client.channel().write(Unpooled.wrappedBuffer(data));
    var written =
        client.channel().writeAndFlush(new DefaultFileRegion(file.toFile(), 0, data.length));

    Await.staysPending(written);
    server.channel().config().setAutoRead(true);
    await(written);
    client.channel().close();
    await(server.inactive);
    var expected = ByteBuffer.allocate(4 + 2 * data.length).put("ping".getBytes(US_ASCII));
    Bytes.assertSame(server.received(), expected.put(data).put(data).array());
  }
}
