package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_READ;
import static io.rdmaasync.Access.REMOTE_WRITE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.readTarget;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Refusals.refuses;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Admission;
import io.rdmaasync.ChannelOptions;
import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Counters;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.DeviceInfo.PortState;
import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import io.rdmaasync.conformance.Fabric.Pair;
import io.rdmaasync.internal.verbs.Personality;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

class ConnectionTest {
  @ConformanceTest
  void bothEndsTakeTheSmallerMtuAndReadDepth(Fabric fabric) {
    var options = QueuePairOptions.defaults();
    var pair = fabric.connect(options.withMtu(512), options.withReadDepth(4));
    // The replies of eRDMA's driver give no read depth, so there a client keeps its own.
    boolean clientLearns = !fabric.toString().equals(Personality.ERDMA.toString());
    assertThat(pair.client().connection().readDepth())
        .isEqualTo(clientLearns ? 4 : options.readDepth());
    assertThat(pair.server().connection().readDepth()).isEqualTo(4);
    for (QueuePair qp : List.of(pair.client(), pair.server())) {
      if (!fabric.client().info().isIwarp()) {
        assertThat(qp.connection().mtu()).isEqualTo(512);
      }
    }
    assertCarriesData(pair);
  }

  @ConformanceTest
  void eachEndKnowsTheOtherAndItsUserData(Fabric fabric) {
    var options = ConnectionOptions.defaults();
    var pair =
        fabric.connect(
            fabric.client(),
            options.withUserData(pattern(1, 30)),
            fabric.server(),
            options.withUserData(pattern(2, 20)));
    pair.close();
    ConnectionInfo client = pair.client().connection();
    ConnectionInfo server = pair.server().connection();
    assertSame(server.peerUserData(), pattern(1, 30));
    assertSame(client.peerUserData(), pattern(2, 20));
    // iWARP does not exchange queue pair numbers.
    if (!fabric.client().info().isIwarp()) {
      assertThat(client.remote().queuePairNumber()).isEqualTo(server.local().queuePairNumber());
      assertThat(server.remote().queuePairNumber()).isEqualTo(client.local().queuePairNumber());
    }
    assertThat(client.peerAddress().orElseThrow().getAddress()).isEqualTo(fabric.address());
    assertThat(pair.client().domain()).isSameAs(fabric.client());
  }

  @ConformanceTest
  void pathAndRetryOptionsAreTakenAndReported(Fabric fabric) {
    var options =
        QueuePairOptions.defaults()
            .withServiceLevel(3)
            .withTrafficClass(104)
            .withHopLimit(2)
            .withAckTimeout(Duration.ofSeconds(1))
            .withRetryCount(5)
            .withRnrRetryCount(6)
            .withSendDepth(1)
            .withReceiveDepth(1)
            .withMaxSlices(1);
    var pair = fabric.connect(options);
    assertThat(pair.client().connection().options()).isEqualTo(options);
    assertThat(pair.server().connection().options()).isEqualTo(options);
    assertCarriesData(pair);
  }

  @ConformanceTest
  void aDepthAboveTheDevicesLimitIsRefusedWithTheLimit(Fabric fabric) {
    var limits = fabric.client().info().limits();
    int limit = Math.min(limits.queueDepth(), limits.completionQueueCapacity());
    var deep = QueuePairOptions.defaults().withSendDepth(limit + 1);
    assertThatThrownBy(() -> fabric.client().createQueuePair(deep))
        .hasMessageContaining(String.valueOf(limit));
  }

  @ConformanceTest
  void queuePairsConnectByHandFromSerializedEndpoints(Fabric fabric) {
    var client = fabric.client().createQueuePair(QueuePairOptions.defaults().withMtu(1024));
    var nobody = Endpoint.of(0, Gid.of(fabric.address()), 1, 1);
    if (refuses(fabric, Feature.ENDPOINT_CONNECT, () -> client.connect(nobody))) {
      return;
    }
    var server = fabric.server().createQueuePair();
    var early = server.recv(LocalMemory.empty());
    failure(client.send(LocalMemory.empty()), Kind.NOT_CONNECTED);
    assertThatIllegalStateException().isThrownBy(client::connection);
    byte[] toClient = client.endpoint().toBytes();
    byte[] toServer = server.endpoint(fabric.address()).toBytes();

    await(client.connect(Endpoint.fromBytes(toServer)));
    await(server.connect(Endpoint.fromBytes(toClient)));

    await(client.send(LocalMemory.empty()));
    await(early);
    assertCarriesData(new Pair(client, server));
    assertCarriesData(new Pair(client, server).reversed());
    assertThat(server.connection().path()).isEqualTo(fabric.path());
    assertThat(server.connection().mtu()).isEqualTo(1024);
    assertThat(server.connection().peerAddress()).isEmpty();
  }

  @ConformanceTest
  void theSideThatHearsItsPeerFirstAnswersWithAMatchingGid(Fabric fabric) {
    var client = fabric.client().createQueuePair();
    var server = fabric.server().createQueuePair();
    if (Refusals.lacks(fabric, Feature.ENDPOINT_CONNECT, client::endpoint)) {
      return;
    }
    Endpoint call = client.endpoint(fabric.address());
    Endpoint answer = server.endpoint(fabric.address(), call);
    if (fabric.server().info().linkLayer() != LinkLayer.INFINIBAND) {
      assertThat(answer.gid()).isEqualTo(Gid.of(fabric.address()));
    }
    await(server.connect(call));
    await(client.connect(answer));
    assertCarriesData(new Pair(client, server));

    var entry = server.connection().localGid();
    if (fabric.isSoftware()) {
      assertThat(entry).isEmpty();
    } else {
      assertThat(entry.orElseThrow()).isIn(fabric.server().info().gids());
      assertThat(entry.orElseThrow().gid()).isEqualTo(answer.gid());
    }
  }

  @ConformanceTest
  void anAttachmentTakesTheFirstReceiveToTheCodeThatAccepts(Fabric fabric) {
    record First(CompletableFuture<Received> arrival) {}
    var options = ConnectionOptions.defaults();
    var buffer = fabric.server().allocate(8);
    var accepting = options.withBeforeConnect(qp -> qp.attach(new First(qp.recv(buffer))));
    var pair = fabric.connect(fabric.client(), options, fabric.server(), accepting);
    await(pair.client().send(fabric.client().allocate(5)));
    assertThat(await(pair.server().attachment(First.class).orElseThrow().arrival()).length())
        .isEqualTo(5);
    assertThat(pair.client().attachment(First.class)).isEmpty();
    assertThatThrownBy(() -> pair.server().attachment(String.class))
        .isInstanceOf(ClassCastException.class);
  }

  @ConformanceTest
  void aMessageChannelOutlastsLaterQueuePairOptions(Fabric fabric) {
    var shallow = QueuePairOptions.defaults().withSendDepth(8);
    var options =
        ConnectionOptions.defaults()
            .withMessageChannel(ChannelOptions.defaults().withMaxMessageBytes(99));
    var admitted = CompletableFuture.completedFuture(Admission.accept().withQueuePair(shallow));
    var pair =
        fabric.connect(
            fabric.client(),
            options.withQueuePair(shallow),
            fabric.server(),
            options.withAdmission(_ -> admitted));
    for (QueuePair qp : List.of(pair.client(), pair.server())) {
      assertThat(qp.channel().maxMessageBytes()).isEqualTo(99);
      assertThat(qp.connection().options().sendDepth()).isEqualTo(8);
    }
  }

  @ConformanceTest
  void oneDeviceConnectsToItself(Fabric fabric) {
    var options = ConnectionOptions.defaults();
    assertCarriesData(fabric.connect(fabric.client(), options, fabric.client(), options));
  }

  @ConformanceTest
  void furtherDomainsCarryDataOfTheirOwn(Fabric fabric) {
    var options = ConnectionOptions.defaults();
    var domain = fabric.server().createDomain();
    var pair = fabric.connect(fabric.client().createDomain(), options, domain, options);
    assertThat(pair.server().domain()).isSameAs(domain);
    assertThat(domain.device()).isSameAs(fabric.server());
    assertCarriesData(pair);
  }

  @ConformanceTest
  void closingAnAcceptorFailsPendingAcceptsAndLeavesItsConnections(Fabric fabric) {
    var acceptor = fabric.bind(fabric.server(), ConnectionOptions.defaults());
    var pair = fabric.connect(fabric.client(), ConnectionOptions.defaults(), acceptor);
    var pending = acceptor.accept();
    acceptor.close();
    failure(pending, Kind.CLOSED);
    failure(acceptor.accept(), Kind.CLOSED);
    assertCarriesData(pair);
  }

  @ConformanceTest
  void theDeviceDescribesItsPortAndLimits(Fabric fabric) {
    DeviceInfo info = fabric.client().info();
    assertThat(info.state()).isEqualTo(PortState.ACTIVE);
    assertThat(info.port()).isPositive();
    assertThat(info.activeMtu()).isBetween(256, info.maxMtu());
    assertThat(info.limits().queueDepth()).isGreaterThanOrEqualTo(256);
    assertThat(info.limits().slices()).isGreaterThanOrEqualTo(fabric.isCard() ? 1 : 4);
    assertThat(info.limits().messageBytes()).isGreaterThanOrEqualTo(4 << 20);
    if (fabric.isCard()) {
      assertThat(info.supports(Feature.ENDPOINT_CONNECT)).isNotEqualTo(info.isIwarp());
    } else if (info.isIwarp()) {
      assertThat(info.features())
          .containsExactly(Feature.SHARED_RECEIVE_QUEUES, Feature.SEND_WAITS_FOR_RECEIVE);
    } else {
      // So no test takes its other branch on these devices.
      assertThat(info.features()).containsExactlyInAnyOrder(Feature.values());
    }
  }

  @ConformanceTest
  void countersAddUpOperationsAndBytes(Fabric fabric) {
    var pair = fabric.connect();
    var local = readTarget(fabric.client(), 100);
    var remote = fabric.server().allocate(100, REMOTE_READ, REMOTE_WRITE);
    var receive = pair.server().recv(remote);
    assertThat(pair.server().counters().receivesInFlight()).isOne();
    await(pair.client().send(local.slice(0, 1)));
    await(pair.client().write(local.slice(0, 20), remote.remote()));
    await(pair.client().read(local, remote.remote()));
    await(receive);
    var lost = pair.client().recv(local);
    pair.client().close();
    thrown(lost);
    await(pair.client().closed());

    Counters counters = pair.client().counters();
    assertThat(counters.operations()).isEqualTo(3);
    assertThat(counters.bytes()).isEqualTo(121);
    assertThat(counters.errors()).isZero();
    assertThat(counters.sendsInFlight() + counters.receivesInFlight() + counters.backlog())
        .isZero();
    assertThat(pair.server().counters().bytes()).isOne();
  }

  private static void assertCarriesData(Pair pair) {
    var source = regionOf(pair.client().domain(), pattern(1, 10_000));
    var middle = pair.server().domain().allocate(10_000, REMOTE_READ);
    var back = readTarget(pair.client().domain(), 10_000);
    var receive = pair.server().recv(middle);
    await(pair.client().send(source));
    await(receive);
    await(pair.client().read(back, middle.remote()));
    assertHolds(back, pattern(1, 10_000));
  }
}
