package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceStatus;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;

class MonitoringTest {
  private static final QueuePairOptions DEFAULTS = QueuePairOptions.defaults();

  @ConformanceTest
  void aConnectionHasOneNameInItsStatusFuturesAndErrors(Fabric fabric) {
    var pair = fabric.connect(DEFAULTS.withLabel("to orders"), DEFAULTS.withLabel("from shop"));
    QueuePair client = pair.client();
    QueuePair server = pair.server();
    var region = fabric.own(fabric.client().allocate(8));
    var receive = server.recv(LocalMemory.empty());

    assertThat(server.toString())
        .startsWith(
            "queue pair 0x%06x \"from shop\" of %s to "
                .formatted(
                    server.connection().local().queuePairNumber(), fabric.server().info().name()))
        .endsWith(":" + server.connection().peerAddress().orElseThrow().getPort());
    assertThat(fabric.server().status().connections())
        .extracting(DeviceStatus.Connection::name)
        .contains(server.toString());
    assertThat(receive).hasToString("recv on " + server + " [pending]");

    // On iWARP the write has finished by the time that the peer refuses it.
    var _ = client.write(region, RemoteMemory.of(4096, 8, 1));

    RdmaException atServer = await(server.closed());
    assertThat(atServer).hasMessageEndingWith(" [" + server + "]");
    assertThat(atServer.peer()).isPresent();
    assertThat(failure(receive, Kind.values()).getMessage()).containsOnlyOnce(server.toString());
    assertThat(await(client.closed()))
        .hasMessageEndingWith(" [" + client + "]")
        .hasMessageNotContaining("from shop");
    assertThat(fabric.server().status().connections()).isEmpty();
  }

  @ConformanceTest
  void registeredBytesStandBesideTheLockedMemoryLimit(Fabric fabric) throws IOException {
    Device device = fabric.open();
    assertThat(device.status().registeredBytes()).isZero();

    var region = device.allocate(5000);
    var pool = device.createDomain().createPool(PoolOptions.defaults().withBudgetBytes(65536));

    assertThat(device.status().registeredBytes()).isEqualTo(5000 + 65536);
    assertThat(device.status().lockedMemoryLimit())
        .isEqualTo(fabric.isSoftware() ? OptionalLong.empty() : limitByTheKernel());
    region.close();
    pool.close();
    until("nothing is registered", () -> device.status().registeredBytes() == 0);
  }

  private static OptionalLong limitByTheKernel() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/limits")).stream()
        .filter(line -> line.startsWith("Max locked memory"))
        .map(line -> line.split("\\s{2,}", -1)[1])
        .filter(soft -> !soft.equals("unlimited"))
        .mapToLong(Long::parseLong)
        .findFirst();
  }
}
