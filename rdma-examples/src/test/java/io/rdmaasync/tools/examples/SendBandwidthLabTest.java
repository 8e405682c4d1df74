package io.rdmaasync.tools.examples;

import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.tools.testing.Running;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The example's server on Soft-RoCE and Soft-iWARP. It listens on every address, which in the lab
 * is safe.
 */
@Tag("lab")
@Tag("siw")
class SendBandwidthLabTest {
  @Test
  void sendsToAnotherProcess() throws Exception {
    // From the jar, since compiling takes a minute under emulation.
    String jar = System.getProperty("rdma.root") + "/rdma-examples/target/rdma-async-tools.jar";
    try (var server =
            Running.program(
                "java --enable-native-access=ALL-UNNAMED -Dcount=5 -Dsize=10000 -cp",
                Path.of(jar),
                SendBandwidth.class.getName(),
                0);
        var device = Device.open();
        var buffer = device.allocate(10_000)) {
      int port = Integer.parseInt(server.awaitOut("Listening on port (\\d+)\\s").group(1));
      try (var queuePair = Connector.to(device, HOST, port).connect().join()) {
        for (int i = 0; i < 20; i++) {
          assertThat(queuePair.recv(buffer).get(60, TimeUnit.SECONDS).length()).isEqualTo(10_000);
        }
        assertThat(server.finish().succeeded().out())
            .contains("On device " + device.info().name(), "Sent 200000 bytes");
      }
    }
  }
}
