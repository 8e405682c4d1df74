package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.glue.LibcConstants.EINVAL;
import static io.rdmaasync.glue.LibcConstants.EIO;
import static io.rdmaasync.glue.LibcConstants.ENODEV;
import static io.rdmaasync.glue.LibcConstants.ETIMEDOUT;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_CQ_ERR;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_DEVICE_FATAL;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_PORT_ERR;
import static io.rdmaasync.glue.VerbsConstants.IBV_EVENT_SRQ_ERR;
import static io.rdmaasync.internal.verbs.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Access;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.Endpoint;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.conformance.Fabric.Pair;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Devices that fail or refuse. After each test the stand-in checks that nothing was left. */
@Tag("standin")
class DeviceFaultTest {
  @RegisterExtension final StandIn standIn = new StandIn();

  @ParameterizedTest
  @CsvSource({
    "1, DEVICE, IBV_EVENT_QP_FATAL",
    "2, BROKEN, IBV_EVENT_QP_REQ_ERR",
    "3, BROKEN, IBV_EVENT_QP_ACCESS_ERR"
  })
  void aQueuePairsEventFailsItAlone(int event, Kind kind, String name) {
    Device device = standIn.open();
    QueuePair hit = StandIn.pair(device).client();
    var receive = hit.recv(LocalMemory.empty());
    Pair other = StandIn.pair(device);

    standIn.tell("qp_event " + StandIn.number(hit) + " " + event);

    assertThat(failure(receive, kind)).hasMessageContaining(name);
    assertWorks(other);
  }

  @Test
  void aCompletionQueuesEventFailsAllItsQueuePairs() {
    Device device = standIn.open();
    var options =
        QueuePairOptions.defaults()
            .withCompletionQueue(device.poller().createCompletionQueue(4096));
    Pair first = StandIn.pair(device, options);
    var receives =
        List.of(
            first.client().recv(LocalMemory.empty()),
            StandIn.pair(device, options).server().recv(LocalMemory.empty()));
    Pair other = StandIn.pair(device);

    standIn.tell("qp_event " + StandIn.number(first.client()) + " " + IBV_EVENT_CQ_ERR);

    receives.forEach(r -> assertThat(failure(r, Kind.DEVICE)).hasMessageContaining("CQ_ERR"));
    assertWorks(other);
  }

  @Test
  void aSharedQueuesEventFailsItsReceivesAndQueuePairs() {
    Device device = standIn.open();
    var shared = device.createSharedReceiveQueue(4);
    var receive = shared.recv(device.allocate(8));
    Pair pair = StandIn.pair(device, QueuePairOptions.defaults().withSharedReceiveQueue(shared));

    standIn.tell("qp_event " + StandIn.number(pair.client()) + " " + IBV_EVENT_SRQ_ERR);

    assertThat(failure(receive, Kind.DEVICE)).hasMessageContaining("SRQ_ERR");
    assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.DEVICE);
  }

  @Test
  void aFailedDeviceFailsEverythingAndStillCloses() {
    Device device = standIn.open();
    Pair pair = StandIn.pair(device);
    var receive = pair.client().recv(LocalMemory.empty());
    standIn.tell("fail ibv_modify_qp " + EIO + " 0 100");

    standIn.tell("port_event 0 " + IBV_EVENT_DEVICE_FATAL + " 0");

    assertThat(failure(receive, Kind.DEVICE)).hasMessageContaining("failed or was removed");
    assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.DEVICE);
  }

  @Test
  void aDeviceWhoseNodeGoesFailsReceivesAndAccepts(@TempDir Path sysfs) throws IOException {
    Path node = Files.createDirectory(sysfs.resolve("uverbs0"));
    standIn.tell("node 0 " + node);
    Device device = standIn.open();
    var receive = StandIn.pair(device).client().recv(LocalMemory.empty());
    var accept = listen(device).accept();

    Files.delete(node);

    assertThat(failure(receive, Kind.DEVICE)).hasMessageContaining("being removed");
    failure(accept, Kind.DEVICE);
    assertRefused(Kind.DEVICE, device::createQueuePair).contains("being removed");
  }

  @Test
  void anAcceptorOutlivesItsPortGoingDown() {
    Device device = standIn.open();
    Acceptor acceptor = listen(device);
    var accept = acceptor.accept();
    Pair before = StandIn.pair(device);

    standIn.tell("port_event 0 " + IBV_EVENT_PORT_ERR + " 1");
    awaitAll(List.of(before.client().closed(), before.server().closed()));

    assertWorks(
        new Pair(await(Connector.to(device, acceptor.localAddress()).connect()), await(accept)));
  }

  private static Acceptor listen(Device device) {
    return Acceptor.bind(device, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
  }

  @Test
  void aSharedQueueOutlivesItsPortGoingDownButNotItsDevice() {
    Device device = standIn.open();
    var shared = device.createSharedReceiveQueue(4);
    var options = QueuePairOptions.defaults().withSharedReceiveQueue(shared);
    var first = shared.recv(LocalMemory.empty());
    var second = shared.recv(LocalMemory.empty());
    Pair before = StandIn.pair(device, options);

    standIn.tell("port_event 0 " + IBV_EVENT_PORT_ERR + " 1");
    awaitAll(List.of(before.client().closed(), before.server().closed()));
    await(StandIn.pair(device, options).client().send(LocalMemory.empty()));
    await(first);

    standIn.tell("port_event 0 " + IBV_EVENT_DEVICE_FATAL + " 0");
    assertThat(failure(second, Kind.DEVICE)).hasMessageContaining("failed or was removed");
  }

  @Test
  void aSharedReceiveThatAClosingQueuePairHadTakenFinishes() throws Exception {
    Device device = standIn.open();
    var shared = device.createSharedReceiveQueue(4);
    var region = device.allocate(8);
    var receive = shared.recv(region);
    QueuePair queuePair =
        StandIn.join(
                device.createQueuePair(),
                device.createQueuePair(QueuePairOptions.defaults().withSharedReceiveQueue(shared)))
            .server();
    standIn.tell("set linger 1");

    var closing = inBackground(queuePair::close);
    until("it has the receive", () -> standIn.get("waiting_receives", queuePair) == 1);
    Thread.sleep(50);
    standIn.tell("set linger 0");

    await(closing);
    assertThat(thrown(receive)).isInstanceOf(RdmaException.class);
    await(region.idle());
  }

  @Test
  void anIoErrorFreesARegionOnlyIfItsDeviceIsGone() {
    Device device = standIn.open();
    var kept = device.allocate(8);
    var freed = device.allocate(8);
    Pair pair = StandIn.pair(device);
    standIn.tell("set dereg_eio 1");

    kept.close();
    assertThat(failure(kept.closed(), Kind.DEVICE)).hasMessageContaining("must stay allocated");

    standIn.tell("port_event 0 " + IBV_EVENT_DEVICE_FATAL + " 0");
    await(pair.client().closed());
    freed.close();
    await(freed.closed());
  }

  @Test
  void anotherPortsEventAndHarmlessOnesBreakNothing() {
    standIn.tell("device 0 ports 2");
    Pair pair = StandIn.pair(standIn.open(DeviceOptions.defaults().withPort(1)));
    Pair doomed = StandIn.pair(standIn.open(DeviceOptions.defaults().withPort(2)));

    standIn.tell("qp_event " + StandIn.number(pair.client()) + " 4", "port_event 0 18 1");
    standIn.tell("port_event 0 " + IBV_EVENT_PORT_ERR + " 2");

    assertThat(await(doomed.client().closed())).hasMessageContaining("port 2 went down");
    until("both have read every event", () -> standIn.get("events_acknowledged") >= 5);
    assertWorks(pair);
  }

  @ParameterizedTest
  @CsvSource({
    "ibv_open_device, 0",
    "ibv_query_device, 0",
    "ibv_query_port, 0",
    "ibv_query_port, 1",
    "ibv_query_port, 2",
    "ibv_alloc_pd, 0",
    "ibv_create_comp_channel, 0",
    "ibv_create_cq, 0",
    "ibv_create_srq, 0",
    "ibv_modify_qp, 0",
    "ibv_modify_qp, 2",
    "ibv_modify_qp, 3",
    "ibv_modify_qp, 7",
    "ibv_reg_mr, 0",
    "ibv_create_ah, 0",
    "ibv_post_srq_recv, 0",
    "ibv_post_recv, 0",
    "ibv_post_send, 0",
    "ibv_poll_cq, 0"
  })
  void anyCallMayFailAndIsNamed(String function, int skipped) {
    standIn.tell("fail %s %d %d 1".formatted(function, ENODEV, skipped));

    assertThatThrownBy(this::useEverything)
        .hasStackTraceContaining(RdmaException.class.getPackageName())
        .hasStackTraceContaining(function)
        .hasStackTraceContaining("errno " + ENODEV);
  }

  private void useEverything() {
    Device device = standIn.open();
    var region = device.allocate(8);
    var shared = device.createSharedReceiveQueue(4);
    var sharedReceive = shared.recv(region);
    Pair pair =
        StandIn.join(
            device.createQueuePair(),
            device.createQueuePair(QueuePairOptions.defaults().withSharedReceiveQueue(shared)));
    var datagrams = device.createDatagramQueuePair(1);
    await(datagrams.createAddressHandle(datagrams.endpoint()));
    await(pair.client().send(region));
    await(sharedReceive);
    awaitAll(List.of(pair.client().recv(region), pair.server().send(region)));
  }

  @Test
  void aFailedTransitionNamesItselfAndItsAttributes() {
    Device device = standIn.open();
    QueuePair queuePair = device.createQueuePair();
    Endpoint peer = device.createQueuePair().endpoint();
    standIn.failNext("ibv_modify_qp", ETIMEDOUT);

    assertThat(failure(queuePair.connect(peer), Kind.UNREACHABLE).getMessage())
        .contains(
            "from INIT to RTR",
            "source GID ::ffff:198.51.100.11 (index 1, ROCE_V2)",
            "dest_qp_num " + peer.queuePairNumber(),
            "max_dest_rd_atomic 16",
            "can ping");
  }

  @Test
  void aFailedCreationListsRequestedAndMaximumCapacities() {
    Device device = standIn.open();
    standIn.tell("fail ibv_create_qp " + EINVAL + " 0 100");

    assertRefused(
            Kind.DEVICE,
            () -> device.createQueuePair(QueuePairOptions.defaults().withSendDepth(777)))
        .contains(
            "ibv_create_qp",
            "errno " + EINVAL,
            "send depth 777",
            "maximum is depth 32768, 16 slices");
  }

  @Test
  void objectsCloseInEveryOrderUnderTraffic() {
    var random = new Random(12);
    for (int round = 0; round < 200; round++) {
      Device device = standIn.open();
      var domain = device.createDomain();
      var poller = device.createPoller();
      var queue = poller.createCompletionQueue(2048);
      Pair pair = StandIn.pair(domain, QueuePairOptions.defaults().withCompletionQueue(queue));
      var region = domain.allocate(4096, Access.REMOTE_WRITE);
      RemoteMemory remote = region.remote();
      var traffic =
          inBackground(
              () -> {
                while (true) {
                  CompletableFuture.allOf(
                          pair.server().recv(region),
                          pair.client().write(region, remote),
                          pair.client().send(region))
                      .join();
                }
              });
      List<Runnable> closers =
          Arrays.asList(
              device::close,
              domain::close,
              poller::close,
              queue::close,
              region::close,
              pair.client()::close,
              pair.server()::close);
      Collections.shuffle(closers, random);

      inParallel(3, worker -> closers.subList(worker, closers.size()).forEach(Runnable::run));

      assertThat(thrown(traffic)).isInstanceOf(RdmaException.class);
    }
  }

  private static void assertWorks(Pair pair) {
    var receive = pair.server().recv(LocalMemory.empty());
    await(pair.client().sendWithImmediate(LocalMemory.empty(), 9));
    assertThat(await(receive).immediate()).hasValue(9);
  }
}
