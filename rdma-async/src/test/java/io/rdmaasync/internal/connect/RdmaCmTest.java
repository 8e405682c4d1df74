package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.internal.verbs.Processes.shell;
import static io.rdmaasync.internal.verbs.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Access;
import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.Gid;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Fabric.Pair;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** rdma_cm on Soft-RoCE and on Soft-iWARP. */
@Tag("lab")
@Tag("siw")
class RdmaCmTest {
  private static final ConnectionOptions CM =
      ConnectionOptions.defaults().withProtocol(Protocol.RDMA_CM);

  private final Fabric fabric = Fabric.named("verbs");
  private final boolean isIwarp = fabric.client().info().isIwarp();
  private String undo = "true";

  @AfterEach
  void restore() {
    fabric.close();
    shell(undo);
  }

  @Test
  void userDataAndReadDepthAreExchangedAndBytesMove() {
    byte[] request = pattern(1, isIwarp ? 251 : 56);
    byte[] reply = pattern(2, isIwarp ? 251 : 196);
    byte[] bytes = pattern(3, 10_000);
    var inbox = fabric.server().allocate(bytes.length, Access.REMOTE_READ);
    var early = new CompletableFuture<CompletableFuture<Received>>();

    Pair pair =
        fabric.connect(
            fabric.client(),
            CM.withUserData(request).withQueuePair(QueuePairOptions.defaults().withReadDepth(9)),
            fabric.server(),
            CM.withUserData(reply)
                .withQueuePair(QueuePairOptions.defaults().withReadDepth(4))
                .withBeforeConnect(qp -> early.complete(qp.recv(inbox))));
    await(pair.client().send(regionOf(fabric.client(), bytes)));
    await(await(early));
    var copy = fabric.client().allocate(bytes.length);
    awaitAll(Stream.generate(() -> pair.client().read(copy, inbox.remote())).limit(12).toList());

    assertHolds(copy, bytes);
    ConnectionInfo client = pair.client().connection();
    ConnectionInfo server = pair.server().connection();
    assertThat(server.peerUserData()).isEqualTo(request);
    assertThat(client.peerUserData()).isEqualTo(reply);
    assertThat(List.of(client.readDepth(), server.readDepth())).containsOnly(4);
    assertThat(server.remote().gid()).isEqualTo(Gid.of(fabric.address()));
    assertThat(server.peerAddress().orElseThrow().getAddress()).isEqualTo(fabric.address());
  }

  @Test
  void thePortNamesTheInterfaceWhoseAddressesToUse() {
    assertThat(fabric.client().info().preferredGid().orElseThrow().networkInterface())
        .contains("rdma0");
  }

  @Test
  void theAcceptorMaySendFirst() {
    Acceptor acceptor = fabric.bind(fabric.server(), CM);
    var greeting = regionOf(fabric.server(), pattern(1, 100));
    var inbox = fabric.client().allocate(100);
    for (int i = 0; i < 10; i++) {
      var receive = new CompletableFuture<CompletableFuture<Received>>();
      var sent = acceptor.accept().thenCompose(qp -> fabric.own(qp).send(greeting));
      var options = CM.withBeforeConnect(qp -> receive.complete(qp.recv(inbox)));

      fabric.own(await(Connector.to(fabric.client(), acceptor.localAddress(), options).connect()));

      await(sent);
      assertThat(await(await(receive)).length()).isEqualTo(100);
    }
  }

  @Test
  void aRejectionCarriesItsReasonAsPlainText() {
    var seen = new CompletableFuture<byte[]>();
    Acceptor acceptor =
        fabric.bind(
            fabric.server(),
            CM.withAdmission(
                request -> {
                  seen.complete(request.userData());
                  return CompletableFuture.completedFuture(
                      Admission.reject("no\nentry " + "é".repeat(500)));
                }));
    var inbox = fabric.client().allocate(8);
    var options = CM.withUserData(new byte[] {7, 8}).withBeforeConnect(qp -> qp.recv(inbox));

    var refusal = failure(connect(acceptor.localAddress(), options), Kind.REJECTED);

    assertThat(refusal.getMessage()).contains("no?entry é").endsWith("é");
    assertThat(await(seen)).startsWith(7, 8);
  }

  @Test
  void aPortWithoutAnAcceptorIsUnreachableAndCanBeBoundAgain() {
    Acceptor acceptor = fabric.bind(fabric.server(), CM);
    InetSocketAddress address = acceptor.localAddress();
    Pair pair = fabric.connect(fabric.client(), CM, acceptor);
    assertRefused(Kind.UNREACHABLE, () -> Acceptor.bind(fabric.server(), address, CM))
        .contains("another port");

    acceptor.close();

    assertThat(failure(connect(address, CM), Kind.UNREACHABLE)).hasMessageContaining("listens");
    fabric.connect(fabric.client(), CM, fabric.own(Acceptor.bind(fabric.server(), address, CM)));
    pair.flush();
  }

  @Test
  void aSilentAcceptorMeetsTheDeadline() {
    var verdict = new CompletableFuture<Admission>();
    Acceptor acceptor = fabric.bind(fabric.server(), CM.withAdmission(_ -> verdict));

    var connecting = connect(acceptor.localAddress(), CM.withConnectTimeout(Duration.ofSeconds(1)));

    failure(connecting, Kind.TIMEOUT);
    verdict.complete(Admission.accept());
    // The acceptor is none the worse. It may have taken the peer that gave up for a connection.
    assertThat(fabric.own(await(connect(acceptor.localAddress(), CM))).closed()).isNotDone();
  }

  @Test
  void aShutdownDeliversWhatWasSentAndThePeerSeesTheDisconnect() {
    Pair pair = fabric.connect(fabric.client(), CM, fabric.server(), CM);
    byte[] bytes = pattern(1, 200_000);
    var inbox = fabric.server().allocate(bytes.length);
    var filled = pair.server().recv(inbox);
    var unfilled = pair.server().recv(inbox);

    pair.client().send(regionOf(fabric.client(), bytes));
    await(pair.client().shutdown(Duration.ofSeconds(30)));

    await(filled);
    assertHolds(inbox, bytes);
    failure(unfilled, Kind.PEER_LOST);
  }

  @Test
  void anEmptyReadAndAShutdownWorkInQueueEntriesThatHaveBeenUsed() {
    var shallow = CM.withQueuePair(QueuePairOptions.defaults().withSendDepth(2));
    var source = fabric.client().allocate(1000);
    RemoteMemory target = fabric.server().allocate(1000, Access.REMOTE_WRITE).remote();
    for (int round = 0; round < 5; round++) {
      QueuePair client = fabric.connect(fabric.client(), shallow, fabric.server(), CM).client();
      awaitAll(Stream.generate(() -> client.write(source, target)).limit(20).toList());

      await(client.read(LocalMemory.empty(), target));
      await(client.shutdown(Duration.ofSeconds(30)));

      assertThat(await(client.closed()).kind()).isEqualTo(Kind.CLOSED);
    }
  }

  /** Soft-iWARP may end the connection on the shutdown's empty read, since the peer is replying. */
  @Test
  void aShutdownBehindAReadEndsAndLeavesTheBytesIntact() {
    byte[] bytes = pattern(1, 1 << 20);
    var source = fabric.own(regionOf(fabric.server(), bytes, Access.REMOTE_READ));
    var copy = fabric.client().allocate(bytes.length);
    QueuePair client = fabric.connect(fabric.client(), CM, fabric.server(), CM).client();

    var read = client.read(copy, source.remote());
    var shutdown = client.shutdown(Duration.ofSeconds(30));

    await(read);
    Kind ending = await(client.closed()).kind();
    assertHolds(copy, bytes);
    if (isIwarp && ending != Kind.CLOSED) {
      failure(shutdown, ending);
    } else {
      await(shutdown);
    }
  }

  @Test
  void aPeerThatIsKilledIsNoticedWithNothingPosted() throws Exception {
    var inbox = fabric.server().allocate(64);
    Acceptor acceptor = fabric.bind(fabric.server(), CM.withBeforeConnect(qp -> qp.recv(inbox)));
    String port = Integer.toString(acceptor.localAddress().getPort());
    Process rping =
        new ProcessBuilder("rping", "-c", "-a", fabric.address().getHostAddress(), "-p", port)
            .start();
    fabric.own(rping::destroyForcibly);
    QueuePair accepted = await(acceptor.accept());
    assertThat(accepted.connection().readDepth()).isEqualTo(1);
    assertThat(accepted.connection().peerUserData()).isEqualTo(new byte[isIwarp ? 0 : 56]);

    rping.destroyForcibly();

    assertThat(await(accepted.closed()).kind()).isEqualTo(Kind.PEER_LOST);
  }

  @Test
  void aWildcardTakesIpv4Ipv6AndLocalhost() {
    undo = "ip address delete 2001:db8::1/64 dev rdma0";
    shell("ip address add 2001:db8::1/64 dev rdma0 nodad; sleep 0.5");
    Acceptor acceptor = fabric.own(Acceptor.bind(fabric.server(), 0, CM));
    int port = acceptor.localAddress().getPort();

    for (String host : List.of(fabric.address().getHostAddress(), "2001:db8::1", "127.0.0.1")) {
      var client = await(Connector.to(fabric.client(), host, port, CM).connect());
      try (var pair = new Pair(client, await(acceptor.accept()))) {
        pair.flush();
        assertThat(pair.server().connection().remote().gid().isIpv4())
            .isEqualTo(host.contains("."));
      }
    }
  }

  @Test
  void whatRdmaCmCannotDoIsRefusedByName() {
    var loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    assertRefused(Kind.UNREACHABLE, () -> Acceptor.bind(fabric.server(), loopback, CM))
        .contains("loopback", fabric.address().getHostAddress());
    var noRoute = new InetSocketAddress(InetAddress.ofLiteral("203.0.113.9"), 9000);
    assertThat(failure(connect(noRoute, CM), Kind.UNREACHABLE)).hasMessageContaining("no route");
    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> fabric.bind(fabric.server(), CM.withUserData(new byte[isIwarp ? 252 : 197])))
        .withMessageContaining(isIwarp ? "at most 251" : "at most 196");
  }

  @Test
  void closingTheDeviceLeavesNoIdAndNoThread() {
    fabric.close();
    Device device = fabric.open();
    var verdict = new CompletableFuture<Admission>();
    fabric.connect(device, CM, fabric.bind(device, CM));
    var asked = new CompletableFuture<Boolean>();
    Acceptor slow =
        fabric.bind(
            device,
            CM.withAdmission(
                _ -> {
                  asked.complete(true);
                  return verdict;
                }));
    var connecting = Connector.to(device, slow.localAddress(), CM).connect();
    await(asked);
    assertThat(shell("rdma resource show cm_id")).contains("LISTEN");

    device.close();

    assertThat(thrown(connecting)).isInstanceOf(RdmaException.class);
    assertThat(shell("rdma resource show cm_id")).isBlank();
    until(
        "its threads have ended",
        () ->
            Thread.getAllStackTraces().keySet().stream()
                .noneMatch(t -> t.getName().startsWith("rdma-cm")));
  }

  private CompletableFuture<QueuePair> connect(
      InetSocketAddress address, ConnectionOptions options) {
    return Connector.to(fabric.client(), address, options).connect();
  }
}
