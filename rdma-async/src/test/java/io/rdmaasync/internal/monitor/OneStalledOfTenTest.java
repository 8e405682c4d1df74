package io.rdmaasync.internal.monitor;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Counters;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceMXBean;
import io.rdmaasync.DeviceStatus;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Fabric.Pair;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import javax.management.JMX;
import javax.management.MBeanServer;
import javax.management.MBeanServerFactory;
import javax.management.ObjectName;
import javax.management.openmbean.TabularData;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** A server has ten clients. Some are busy, some are idle, and one has stopped reading. */
class OneStalledOfTenTest {
  @Test
  @Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void countersJfrAndJmxEachPickItOut(@TempDir Path folder) throws Exception {
    ChildProgram.run(Service.class, folder);
  }

  static final class Service {
    private static final int STUCK = 7;
    private static final int BUSY = 3;
    private static final int MESSAGES = 2000;
    private static final int MESSAGE_BYTES = 10_000;
    private static final Duration SECOND = Duration.ofSeconds(1);

    private final Fabric fabric;
    private final Device server;
    private final List<Pair> pairs = new ArrayList<>();
    private final List<CompletableFuture<Void>> sends = new ArrayList<>();
    private volatile boolean stopping;

    private Service(Fabric fabric) {
      this.fabric = fabric;
      fabric.connect().close();
      assertThat(MBeanServerFactory.findMBeanServer(null)).as("JMX by default").isEmpty();
      this.server = fabric.own(Device.open(fabric.deviceOptions().withJmx(true)));
    }

    public static void main(String[] arguments) throws Exception {
      try (var fabric = Fabric.named("tcp")) {
        new Service(fabric).run(Path.of(arguments[0]));
      }
      assertThat(platform().queryNames(new ObjectName("io.rdmaasync:*"), null)).isEmpty();
    }

    private void run(Path folder) throws Exception {
      for (int i = 0; i < 10; i++) {
        pairs.add(connect("client " + i));
      }
      var traffic =
          pairs.stream().limit(BUSY).map(pair -> Await.inBackground(() -> talk(pair))).toList();
      for (int i = 0; i < MESSAGES; i++) {
        sends.add(stuck().channel().send(new byte[MESSAGE_BYTES]));
      }

      pickItOutByCounters();
      pickItOutByJmx();
      assertThat(FlightRecorder.isInitialized()).as("JFR before anyone records").isFalse();
      pickItOutByJfr(folder.resolve("stall.jfr"));
      seeItRecover();

      stopping = true;
      awaitAll(traffic);
    }

    private Pair connect(String label) {
      var options = ConnectionOptions.defaults();
      return fabric.connect(
          fabric.client(),
          options.withMessageChannel(),
          server,
          options.withQueuePair(QueuePairOptions.defaults().withLabel(label)).withMessageChannel());
    }

    private QueuePair stuck() {
      return pairs.get(STUCK).server();
    }

    private void talk(Pair pair) {
      while (!stopping) {
        await(pair.server().channel().send(new byte[MESSAGE_BYTES]));
        await(pair.client().channel().recv());
        LockSupport.parkNanos(5_000_000);
      }
    }

    private List<DeviceStatus.Connection> stalled() {
      return server.status().connections().stream()
          .filter(each -> each.counters().stalledFor().compareTo(SECOND) >= 0)
          .toList();
    }

    private void pickItOutByCounters() {
      // On a loaded machine a busy connection may be held up too, but not for good.
      until(
          "it alone has stalled",
          () ->
              stalled().stream()
                  .map(each -> each.label().orElseThrow())
                  .toList()
                  .equals(List.of("client " + STUCK)));

      Counters counters = stuck().counters();
      long pending = sends.stream().filter(send -> !send.isDone()).count();
      assertThat(counters.waitingSends()).isEqualTo(pending).isPositive();
      assertThat(counters.waitingBytes())
          .isBetween((pending - 1) * MESSAGE_BYTES, pending * MESSAGE_BYTES);
      assertThat(counters.sendsInFlight()).isZero();
      assertThat(counters.receivesInFlight()).isPositive();
      Counters atClient = pairs.get(STUCK).client().counters();
      assertThat(atClient.unreadMessages()).isEqualTo(MESSAGES - pending);
      assertThat(atClient.unreadBytes())
          .isGreaterThanOrEqualTo((MESSAGES - pending) * MESSAGE_BYTES);
      Counters idle = pairs.getLast().server().counters();
      assertThat(idle.stalledFor()).isZero();
      assertThat(idle.idleFor()).isPositive();

      DeviceStatus status = server.status();
      assertThat(status.connections()).hasSize(10);
      assertThat(status.totals().stalledFor()).isGreaterThanOrEqualTo(SECOND);
      assertThat(status.toString().lines().filter(line -> line.startsWith("  queue pair")))
          .hasSize(10)
          .first()
          .asString()
          .contains(stuck() + ": ", "waitingSends=" + pending);
    }

    private static MBeanServer platform() {
      return ManagementFactory.getPlatformMBeanServer();
    }

    private void pickItOutByJmx() throws Exception {
      var name = new ObjectName("io.rdmaasync:type=Device,name=soft,port=1,instance=1");
      var bean = JMX.newMXBeanProxy(platform(), name, DeviceMXBean.class);

      until(
          "it alone has stalled in JMX",
          () ->
              bean.getConnections().entrySet().stream()
                  .filter(each -> each.getValue().getStalledMillis() >= 1000)
                  .map(Map.Entry::getKey)
                  .toList()
                  .equals(List.of(stuck().toString())));
      assertThat(bean.getConnections().get(stuck().toString()).getWaitingSends())
          .isEqualTo(stuck().counters().waitingSends());
      assertThat(bean.getConnectionCount()).isEqualTo(10);
      assertThat(bean.getTotals().getStalledMillis()).isGreaterThanOrEqualTo(1000);
      assertThat(bean.getRegisteredBytes()).isEqualTo(server.status().registeredBytes());
      assertThat(bean.getLockedMemoryLimit()).isEqualTo(-1);
      assertThat(bean.report()).contains(stuck().toString());
      // An exporter has none of our classes.
      assertThat(platform().getAttribute(name, "Connections")).isInstanceOf(TabularData.class);
      try (var _ = Device.open(fabric.deviceOptions().withJmx(true))) {
        assertThat(platform().queryNames(new ObjectName("io.rdmaasync:*"), null)).hasSize(2);
      }
    }

    /** The recording starts once the trouble has, as an operator's does. */
    private void pickItOutByJfr(Path file) throws Exception {
      List<RecordedEvent> events;
      Pair brief;
      try (var recording = new Recording()) {
        recording.enable("io.rdmaasync.ConnectionStatistics").withPeriod(Duration.ofMillis(200));
        recording.enable("io.rdmaasync.DeviceStatistics").withPeriod(Duration.ofMillis(200));
        recording.enable("io.rdmaasync.MemoryRegistration").withoutThreshold();
        recording.start();
        brief = connect("brief");
        brief.server().close();
        server.allocate(12_345).close();
        long start = System.nanoTime();
        do {
          assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Await.PATIENCE);
          Thread.sleep(300);
          recording.dump(file);
          events = RecordingFile.readAllEvents(file);
        } while (events.stream()
                .map(event -> event.getEventType().getName())
                .filter(name -> name.startsWith("io.rdmaasync."))
                .distinct()
                .count()
            < 6);
      }

      // On a loaded machine a busy connection may stall for a moment, but an idle one never does.
      List<String> busy = pairs.stream().limit(BUSY).map(pair -> pair.server().toString()).toList();
      assertThat(ofType(events, "ConnectionStall"))
          .filteredOn(event -> !busy.contains(event.getString("connection")))
          .isNotEmpty()
          .allSatisfy(
              event -> {
                assertThat(event.getString("connection")).isEqualTo(stuck().toString());
                assertThat(event.getString("label")).isEqualTo("client " + STUCK);
                assertThat(stuck().toString()).endsWith(" to " + event.getString("peerAddress"));
                assertThat(event.getDuration("stalledFor")).isGreaterThanOrEqualTo(SECOND);
                assertThat(event.getLong("waitingSends"))
                    .isEqualTo(stuck().counters().waitingSends());
              });
      assertThat(ofType(events, "ConnectionOpened"))
          .anyMatch(event -> event.getString("connection").equals(brief.server().toString()));
      assertThat(ofType(events, "ConnectionClosed"))
          .allMatch(event -> event.getDuration("lifetime").isPositive())
          .allMatch(event -> List.of("CLOSED", "PEER_LOST").contains(event.getString("kind")));
      assertThat(ofType(events, "DeviceStatistics"))
          .allMatch(event -> event.getString("device").equals("soft"));
      assertThat(ofType(events, "MemoryRegistration"))
          .anyMatch(event -> event.getLong("bytes") == 12_345 && event.getStackTrace() != null);
    }

    private static List<RecordedEvent> ofType(List<RecordedEvent> events, String name) {
      return events.stream()
          .filter(event -> event.getEventType().getName().equals("io.rdmaasync." + name))
          .toList();
    }

    private void seeItRecover() {
      for (int i = 0; i < MESSAGES; i++) {
        await(pairs.get(STUCK).client().channel().recv());
      }
      awaitAll(sends);

      until("the stall is over", () -> stuck().counters().stalledFor().isZero());
      assertThat(stuck().counters().waitingBytes()).isZero();
      assertThat(pairs.get(STUCK).client().counters().unreadMessages()).isZero();
    }
  }
}
