package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.netty.buffer.Unpooled;
import io.netty.util.NetUtil;
import io.rdmaasync.Acceptor;
import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.Endpoint;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.conformance.Fabric;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class HandshakeTest extends Rig {
  @Test
  void agreesOnTheSmallerMtuAndReadDepthAndSwapsUserData() {
    byte[] request = Bytes.pattern(1, ConnectionOptions.MAX_USER_DATA_BYTES);
    var queuePair = QueuePairOptions.defaults();
    var pair =
        fabric.connect(
            fabric.client(),
            DEFAULTS.withUserData(request).withQueuePair(queuePair.withMtu(1024)),
            fabric.server(),
            DEFAULTS.withUserData(new byte[] {7}).withQueuePair(queuePair.withReadDepth(4)));

    var client = pair.client().connection();
    var server = pair.server().connection();
    assertThat(List.of(client.mtu(), server.mtu())).containsOnly(1024);
    assertThat(List.of(client.readDepth(), server.readDepth())).containsOnly(4);
    assertThat(client.remote()).isEqualTo(server.local());
    assertThat(server.peerUserData()).isEqualTo(request);
    assertThat(client.peerUserData()).containsExactly(7);
    assertThat(server.peerAddress().orElseThrow().getAddress()).isEqualTo(fabric.address());
    assertWorks(pair);
  }

  @Test
  void runsTheUsersCodeOnVirtualThreads() {
    var go = new CompletableFuture<Admission>();
    var inStep = new CompletableFuture<Thread>();
    var acceptor =
        bind(
            DEFAULTS
                .withAdmission(_ -> go)
                .withBeforeConnect(_ -> inStep.complete(Thread.currentThread())));
    var accepted = acceptor.accept().thenApply(fabric::own).thenApply(_ -> Thread.currentThread());
    var connected = connect(acceptor, DEFAULTS).thenApply(_ -> Thread.currentThread());
    go.complete(Admission.accept());

    assertThat(awaitAll(List.of(inStep, accepted, connected))).allMatch(Thread::isVirtual);
    var failed = acceptor.accept().handle((_, _) -> Thread.currentThread());
    acceptor.close();
    assertThat(await(failed).isVirtual()).isTrue();
  }

  @Test
  void connectsOverIpv6() throws IOException {
    assumeTrue(NetworkInterface.getByInetAddress(NetUtil.LOCALHOST6) != null, "this host has ::1");
    try (var tcp = Fabric.named("tcp");
        var acceptor = Acceptor.bind(tcp.server(), new InetSocketAddress(NetUtil.LOCALHOST6, 0))) {
      var pair = tcp.connect(tcp.client(), DEFAULTS, acceptor);
      assertThat(pair.client().connection().remote().gid()).hasToString("::1");
      assertWorks(pair);
    }
  }

  @Test
  void connectsByHostName() {
    var acceptor = bind(DEFAULTS);
    int port = acceptor.localAddress().getPort();
    var client = await(Connector.to(fabric.client(), "localhost", port).connect());
    assertWorks(new Fabric.Pair(client, await(acceptor.accept())));
  }

  @Test
  void aWildcardAddressIsReachedOverLoopback() {
    var pair =
        fabric.connect(fabric.client(), DEFAULTS, fabric.own(Acceptor.bind(fabric.server(), 0)));
    assertThat(
            pair.client().connection().peerAddress().orElseThrow().getAddress().isLoopbackAddress())
        .isTrue();
  }

  @Test
  void triesEachAddressOfAHost() throws IOException {
    var attempt = Attempt.within(Duration.ofSeconds(20));
    try (var listener = RawPeer.listen(InetAddress.ofLiteral("127.0.0.1"))) {
      var hosts = List.of(InetAddress.ofLiteral("::1"), listener.getInetAddress());
      var dialed = Dialer.dial(hosts, listener.getLocalPort(), attempt);
      dialed.socket().close();
      assertThat(dialed.peer()).isEqualTo(RawPeer.addressOf(listener));
    } finally {
      attempt.succeed();
    }
  }

  @Test
  void saysWhenNobodyListens() {
    var acceptor = bind(counted);
    acceptor.close();

    var error = failure(connect(acceptor, counted), Kind.UNREACHABLE);

    assertThat(error).hasMessageContaining("127.0.0.1:" + acceptor.localAddress().getPort());
    assertThat(error.getCause()).isInstanceOf(ConnectException.class);
    assertThat(error.peer()).isPresent();
    assertThat(made).isEmpty();
  }

  @Test
  void saysWhenTheHostIsUnknown() {
    // A malformed literal fails without a query to any name server.
    var error = failure(Connector.to(fabric.client(), "[::x]", 9).connect(), Kind.UNREACHABLE);
    assertThat(error).hasMessageContaining("unknown host");
  }

  @Test
  void refusesABusyPortAndFreesItsOwnOnClose() {
    var address = bind(DEFAULTS).localAddress();
    assertThatThrownBy(() -> Acceptor.bind(fabric.server(), address))
        .isInstanceOfSatisfying(
            RdmaException.class, e -> assertThat(e.kind()).isEqualTo(Kind.UNREACHABLE))
        .hasMessageContaining(":" + address.getPort());

    var acceptor = bind(DEFAULTS);
    for (int i = 0; i < 50; i++) {
      acceptor.close();
      acceptor = fabric.own(Acceptor.bind(fabric.server(), acceptor.localAddress()));
    }
    assertServes(acceptor, DEFAULTS);
  }

  @Test
  void refusesMixedLinkLayersByName() throws IOException {
    var peer = stranger(bind(counted));
    peer.send(RawPeer.hello(LinkLayer.INFINIBAND).encodeFirst());
    assertThat(peer.readToEnd())
        .contains("the connector is on InfiniBand and the acceptor on the software device");
    assertThat(made).isEmpty();
  }

  @Test
  void failsAsUnreachableIfThePathIsSilentThoughTheHandshakeWorks() throws IOException {
    var device = fabric.own(Fabric.named("tcp")).client();
    var listener = fabric.own(RawPeer.listen(fabric.address()));
    int silentPort = fabric.own(RawPeer.listen(fabric.address())).getLocalPort();
    var options = counted.withProbeTimeout(BRIEF);
    var connecting = Connector.to(device, RawPeer.addressOf(listener), options).connect();
    var peer = fabric.own(RawPeer.from(listener));
    var request =
        (HandshakeFrame.Hello)
            new HandshakeDecoder().decode(Unpooled.wrappedBuffer(peer.readFrame()));

    var nowhere = Endpoint.of(silentPort, request.endpoint().gid(), 17, 0);
    peer.send(
        new HandshakeFrame.Hello(
                LinkLayer.SOFTWARE,
                false,
                false,
                Duration.ZERO,
                nowhere,
                request.ticket(),
                new byte[0])
            .encodeFirst());

    assertThat(failure(connecting, Kind.UNREACHABLE))
        .hasMessageContainingAll("TCP works", "no answer in 400 ms", "(LID " + silentPort + ")")
        .hasMessageNotContainingAny("4791", "withGidIndex");
    assertThat(peer.readToEnd()).contains("TCP works");
    awaitAllClosed();
  }

  @Test
  void refusesAMessageChannelOnOneSide() {
    assertThat(failure(connect(bind(DEFAULTS.withMessageChannel()), DEFAULTS), Kind.REJECTED))
        .hasMessageContainingAll("only the acceptor", "withMessageChannel");
  }

  @Test
  void refusesAByteStreamOnOneSide() {
    var stream = DEFAULTS.withByteStream();
    assertThat(failure(connect(bind(stream), DEFAULTS), Kind.REJECTED))
        .hasMessageContainingAll("only the acceptor", "withByteStream");
    assertThat(failure(connect(bind(DEFAULTS.withMessageChannel()), stream), Kind.REJECTED))
        .hasMessageContainingAll("only the connector", "withByteStream");
  }

  @Test
  void anAcceptorOfAnotherVersionIsRefusedAndToldToUpgrade() throws IOException {
    var listener = fabric.own(RawPeer.listen(fabric.address()));
    var connecting = connect(RawPeer.addressOf(listener), DEFAULTS);
    var older = fabric.own(RawPeer.from(listener));
    older.readFrame();
    older.send(helloOfVersionOne());

    assertThat(failure(connecting, Kind.REJECTED))
        .hasMessageContainingAll("version 1", "upgrade both ends");
    assertThat(older.readToEnd()).contains("upgrade both ends");
  }

  @Test
  void aConnectorOfAnotherVersionIsRefusedAndToldToUpgrade() throws IOException {
    var older = stranger(bind(counted));
    older.send(helloOfVersionOne());

    assertThat(older.readToEnd()).contains("version 1", "upgrade both ends");
    awaitLogged("upgrade both ends");
    assertThat(made).isEmpty();
  }

  private static byte[] helloOfVersionOne() {
    byte[] hello = RawPeer.hello(LinkLayer.SOFTWARE).encodeFirst();
    int body = HandshakeFrame.MAGIC.length() + HandshakeFrame.HEADER_BYTES;
    Arrays.fill(hello, body, body + 2, (byte) 1);
    return hello;
  }

  @Test
  void keepsTheErrorOfAFailedAcceptAndGoesOnServing() {
    var broken = new AtomicBoolean(true);
    var acceptor =
        bind(
            DEFAULTS.withBeforeConnect(
                queuePair -> {
                  if (broken.getAndSet(false)) {
                    made.add(queuePair);
                    throw new IllegalStateException("no buffers left");
                  }
                }));
    var accepted = acceptor.accept();

    assertThat(failure(connect(acceptor, counted), Kind.REJECTED))
        .hasMessageContaining("no buffers left");
    awaitLogged("IllegalStateException: no buffers left");
    awaitAllClosed();
    assertWorks(new Fabric.Pair(await(connect(acceptor, DEFAULTS)), await(accepted)));
  }

  @Test
  void beforeConnectCannotChooseTheAddress() {
    var early = DEFAULTS.withBeforeConnect(QueuePair::endpoint);
    assertThat(failure(connect(bind(DEFAULTS), early), Kind.REJECTED))
        .hasMessageContaining("ask for it once connected");

    QueuePair connected = await(connect(bind(DEFAULTS), DEFAULTS));
    assertThat(connected.endpoint()).isEqualTo(connected.connection().local());
  }

  @Test
  void tellsThePeerWhyItsQueuePairCouldNotBeMade() {
    var tooDeep = DEFAULTS.withQueuePair(QueuePairOptions.defaults().withSendDepth(1 << 24));
    assertThat(failure(connect(bind(tooDeep), DEFAULTS), Kind.REJECTED))
        .hasMessageContaining(Integer.toString(1 << 24));
  }

  @Test
  void closingFailsPendingAcceptsAndUnacceptedConnectionsButNoOthers() {
    var acceptor = bind(DEFAULTS);
    var kept = fabric.connect(fabric.client(), DEFAULTS, acceptor);
    var unaccepted = await(connect(acceptor, DEFAULTS));
    var idle = bind(DEFAULTS);
    var pending = idle.accept();

    acceptor.close();
    idle.close();

    failure(pending, Kind.CLOSED);
    failure(acceptor.accept(), Kind.CLOSED);
    assertThat(await(unaccepted.closed()).kind()).isEqualTo(Kind.PEER_LOST);
    assertWorks(kept);
  }

  @Test
  void closesWithItsDomain() {
    var domain = fabric.server().createDomain();
    var acceptor = fabric.bind(domain, DEFAULTS);
    var pending = acceptor.accept();

    domain.close();

    failure(pending, Kind.CLOSED);
    failure(connect(acceptor, DEFAULTS), Kind.UNREACHABLE, Kind.REJECTED, Kind.PEER_LOST);
  }

  @Test
  void cancelledAcceptsLoseNoConnection() {
    var acceptor = bind(DEFAULTS);
    var clients = new ArrayList<CompletableFuture<QueuePair>>();
    for (int i = 0; i < 50; i++) {
      clients.add(connect(acceptor, DEFAULTS));
    }
    var accepted = new ArrayList<QueuePair>();
    until(
        "all are accepted",
        () -> {
          for (int i = 0; i < 100; i++) {
            var accept = acceptor.accept();
            if (!accept.cancel(false)) {
              accepted.add(accept.join());
            }
          }
          return accepted.size() == clients.size();
        });
    assertThat(accepted.stream().map(queuePair -> queuePair.connection().local()))
        .containsExactlyInAnyOrderElementsOf(
            awaitAll(clients).stream().map(client -> client.connection().remote()).toList());
  }

  @Test
  void aCancelledConnectLeavesNothingAtAnyStep() throws IOException {
    var acceptor = bind(counted);
    for (int frames = 0; frames < Relay.FRAMES - 1; frames++) {
      try (var relay = new Relay(acceptor.localAddress())) {
        var connecting = Connector.to(fabric.client(), relay.address(), counted).connect();
        relay.pass(frames);
        assertThat(connecting.cancel(false)).isTrue();
        relay.awaitConnectorsHangUp();
      }
    }
    awaitAllClosed();
    assertServes(acceptor, DEFAULTS);
  }

  @Test
  void theDeadlineHoldsWhileBeforeConnectIsStuck() {
    var release = new CompletableFuture<Void>();
    var stuck =
        DEFAULTS
            .withConnectTimeout(Duration.ofSeconds(1))
            .withBeforeConnect(counted.beforeConnect().orElseThrow().andThen(_ -> release.join()));
    try {
      assertThat(failure(connect(bind(DEFAULTS), stuck), Kind.TIMEOUT))
          .hasMessageContaining("beforeConnect");
      assertThat(await(made.getFirst().closed()).kind()).isEqualTo(Kind.TIMEOUT);
    } finally {
      release.complete(null);
    }
  }

  @Test
  void theEventLoopEndsWithItsLastUser() {
    var pair = fabric.connect();
    assertThat(loops()).hasSize(1).allMatch(Thread::isDaemon);
    pair.close();
    until("the loop has ended", () -> loops().isEmpty());
    assertWorks(fabric.connect());
    assertThat(log()).isEmpty();
  }
}
