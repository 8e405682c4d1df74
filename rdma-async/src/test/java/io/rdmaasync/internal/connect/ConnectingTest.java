package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.internal.connect.Rig.DEFAULTS;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Connector;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.conformance.ConformanceTest;
import io.rdmaasync.conformance.Fabric;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** What connecting promises about the RDMA traffic that follows, on every fabric. */
class ConnectingTest {

  @ConformanceTest
  void oneTenantsKeysAreUselessToAnother(Fabric fabric) {
    var tenants =
        List.of(
            fabric.own(fabric.server().createDomain()), fabric.own(fabric.server().createDomain()));
    byte[] secret = Bytes.pattern(1, 64);
    var region = fabric.own(Bytes.regionOf(tenants.get(0), secret, Access.REMOTE_READ));
    var acceptor =
        fabric.bind(
            fabric.server(),
            DEFAULTS.withAdmission(
                request ->
                    completedFuture(
                        Admission.accept()
                            .withDomain(tenants.get(request.userData()[0]))
                            .withQueuePair(QueuePairOptions.defaults().withSendDepth(7))
                            .withUserData(new byte[] {9}))));
    var owner = fabric.connect(fabric.client(), DEFAULTS.withUserData(new byte[] {0}), acceptor);
    var other = fabric.connect(fabric.client(), DEFAULTS.withUserData(new byte[] {1}), acceptor);
    assertThat(other.server().domain()).isSameAs(tenants.get(1));
    assertThat(other.server().connection().options().sendDepth()).isEqualTo(7);
    assertThat(other.client().connection().peerUserData()).startsWith(9);
    var buffer = fabric.own(Bytes.readTarget(fabric.client(), 64));

    var stolen = other.client().read(buffer, region.remote());

    if (fabric.supports(Feature.COMPLETION_MEANS_DELIVERY)) {
      failure(stolen, Kind.ACCESS);
    } else {
      Await.thrown(stolen);
    }
    Bytes.assertHolds(buffer, new byte[64]);
    await(owner.client().read(buffer, region.remote()));
    Bytes.assertHolds(buffer, secret);
  }

  @ConformanceTest
  void acceptWaitsUntilTheConnectorCanBeWrittenTo(Fabric fabric) throws Exception {
    if (fabric.refuses(Protocol.NATIVE)) {
      return;
    }
    var target = fabric.own(fabric.client().allocate(64, Access.REMOTE_WRITE));
    var source = fabric.own(Bytes.regionOf(fabric.server(), Bytes.pattern(2, 64)));
    var noRetries = DEFAULTS.withQueuePair(QueuePairOptions.defaults().withRetryCount(0));
    var acceptor = fabric.bind(fabric.server(), noRetries);
    var accepted = acceptor.accept().thenApply(fabric::own);
    var written = accepted.thenCompose(server -> server.write(source, target.remote()));
    var relay = fabric.own(new Relay(acceptor.localAddress()));
    var connecting = Connector.to(fabric.client(), relay.address()).connect();

    relay.pass(1);
    Thread.sleep(400); // the connector has no reply, so its queue pair cannot be ready
    staysPending(accepted);
    relay.pass(Relay.FRAMES - 1);

    fabric.own(await(connecting));
    await(written);
    Bytes.assertHolds(target, Bytes.pattern(2, 64));
  }

  @ConformanceTest
  void anOrderlyShutdownLosesNothingInEitherDirection(Fabric fabric) {
    if (fabric.refuses(Protocol.NATIVE)) {
      return;
    }
    for (int round = 0; round < fabric.scale(20, 2); round++) {
      var pair = fabric.connect();
      var there = new Stream(fabric, pair.client(), pair.server());
      var back = new Stream(fabric, pair.server(), pair.client());

      var shutdown = pair.client().shutdown(PATIENCE);
      there.receive();
      back.receive();

      await(shutdown);
      there.verify();
      back.verify();
      assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.PEER_CLOSED);
      assertThat(await(pair.client().closed()).kind()).isEqualTo(Kind.CLOSED);
    }
  }

  @ConformanceTest
  void bothEndsMayShutDownAtOnce(Fabric fabric) {
    if (fabric.refuses(Protocol.NATIVE)) {
      return;
    }
    for (int round = 0; round < fabric.scale(20, 2); round++) {
      var pair = fabric.connect();
      awaitAll(List.of(pair.client().shutdown(PATIENCE), pair.server().shutdown(PATIENCE)));
      assertThat(await(pair.server().closed()).kind()).isIn(Kind.CLOSED, Kind.PEER_CLOSED);
    }
  }

  @ConformanceTest
  void anAbortIsToldApartFromAShutdown(Fabric fabric) {
    if (fabric.refuses(Protocol.NATIVE)) {
      return;
    }
    var pair = fabric.connect();
    var receive = pair.server().recv(fabric.own(fabric.server().allocate(8)));
    pair.client().close();
    failure(receive, Kind.PEER_LOST);
  }

  /** Messages that are sent at once, and received only later. */
  private static final class Stream {
    private static final int MESSAGES = 300;
    private static final int BYTES = 16;

    private final byte[] data = Bytes.pattern(3, MESSAGES * BYTES);
    private final List<CompletableFuture<?>> work = new ArrayList<>();
    private final QueuePair receiver;
    private final MemoryRegion in;

    Stream(Fabric fabric, QueuePair sender, QueuePair receiver) {
      this.receiver = receiver;
      in = fabric.own(receiver.domain().allocate(data.length));
      var out = fabric.own(Bytes.regionOf(sender.domain(), data));
      for (long i = 0; i < MESSAGES; i++) {
        work.add(sender.send(out.slice(i * BYTES, BYTES)));
      }
    }

    void receive() {
      for (long i = 0; i < MESSAGES; i++) {
        work.add(receiver.recv(in.slice(i * BYTES, BYTES)));
      }
    }

    void verify() {
      work.forEach(Await::await);
      Bytes.assertHolds(in, data);
    }
  }
}
