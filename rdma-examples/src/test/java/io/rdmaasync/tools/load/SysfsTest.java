package io.rdmaasync.tools.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What only hardware has: byte counters and NUMA nodes. */
class SysfsTest {
  private static final String COUNTERS = "class/infiniband/mlx5_0/ports/2/counters/";

  @TempDir Path root;

  private void write(String file, Object text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), text + "\n");
  }

  @Test
  void printsThePortsCountersInBytes() throws IOException {
    var sysfs = new Sysfs(root);
    write(COUNTERS + "port_xmit_data", 1000);
    write(COUNTERS + "port_rcv_data", 50);
    var before = sysfs.traffic("mlx5_0", 2).orElseThrow();
    write(COUNTERS + "port_xmit_data", 5_000_001_000L);
    write(COUNTERS + "port_rcv_data", 2_500_000_050L);
    Fields direction =
        sysfs
            .traffic("mlx5_0", 2)
            .orElseThrow()
            .since(before)
            .put("source_device", "mlx5_0")
            .put("source_port", 2)
            .put("target_device", "mlx5_1")
            .put("target_port", 1)
            .put("gid_type", "IB")
            .put("passed", true)
            .put("bytes", 19_000_000_000L)
            .put("seconds", 2.0)
            .put("port_counters", new Fields());

    var text = new StringWriter();
    LoadResults.print(new PrintWriter(text), direction);
    assertThat(text.toString().lines())
        .containsExactly(
            "mlx5_1 port 1 rx_buffer compare : PASS",
            "mlx5_0 port 2 -> mlx5_1 port 1 RDMA write transmitted 19000000000 bytes in 2.000000 seconds, 9500.0 Mbytes/sec",
            "mlx5_0 port 2 type IB transmitted 20000000000 bytes in 2.000000 seconds, 10000.0 Mbytes/sec",
            "mlx5_0 port 2 type IB received 10000000000 bytes in 2.000000 seconds, 5000.0 Mbytes/sec");
  }

  @Test
  void missingOrSaturatedCountersGiveNoFigure() throws IOException {
    assertThat(new Sysfs(root).traffic("mlx5_0", 2)).isEmpty();
    write(COUNTERS + "port_xmit_data", 4_294_967_295L);
    write(COUNTERS + "port_rcv_data", 1);
    assertThat(new Sysfs(root).traffic("mlx5_0", 2)).isEmpty();
  }

  @Test
  void theOffsetGoesRoundTheNodesThatHaveMemory() throws IOException {
    var sysfs = new Sysfs(root);
    assertThat(sysfs.numaNode(OptionalInt.of(0), 1)).isEmpty();
    write("devices/system/node/has_memory", "0-1,8");
    assertThat(sysfs.numaNode(OptionalInt.of(1), 0)).hasValue(1);
    assertThat(sysfs.numaNode(OptionalInt.of(1), 1)).hasValue(8);
    assertThat(sysfs.numaNode(OptionalInt.of(1), 2)).hasValue(0);
    assertThat(sysfs.numaNode(OptionalInt.empty(), 1)).isEmpty();
  }
}
