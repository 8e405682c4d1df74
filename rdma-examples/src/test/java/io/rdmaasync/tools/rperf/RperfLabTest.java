package io.rdmaasync.tools.rperf;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.LabLink;
import io.rdmaasync.tools.testing.Running;
import io.rdmaasync.tools.testing.ShallowQueues;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("lab")
class RperfLabTest {
  @TempDir Path folder;

  @Test
  void anAgentAndAProbeRunFromTheirFiles() throws IOException {
    Fields result = RperfTest.agentAndProbe(folder, "rxe0", Running.HOST);
    assertThat(result.text("path")).isEqualTo("verbs");
  }

  @Test
  void aDelayOnTheCableShowsInTheDifferenceAndNotInTheLoopback() throws IOException {
    Path config = ShallowQueues.rperfConfig(folder);
    long delay = 50_000_000;
    try (var _ = new LabLink(9000);
        var agent = Running.inJvm("rperf -d rxeb -c", config, "--bind", LabLink.ADDRESS_B, 0)) {
      LabLink.shell("tc qdisc add dev enda root netem delay 50ms");
      Fields result =
          Running.inJvm(
                  "rperf -d rxea -c",
                  config,
                  "--count 15 --json --samples-file",
                  folder.resolve("samples.csv"),
                  LabLink.ADDRESS_B,
                  agent.port())
              .finish()
              .succeeded()
              .json();
      assertThat(result.object("wire").count("min_ns")).isGreaterThan(delay);
      assertThat(result.object("loopback").count("p50_ns")).isLessThan(delay / 2);
      assertThat(result.count("p50_ns")).isBetween(delay / 2, 2 * delay);
    }
  }

  @Test
  void hugePagesAreUsedOrTheirLackIsExplained() throws IOException {
    Object[] command = {
      "rperf -d rxe0 --huge-pages --background 1 --background-size 4k --count 10 --json --samples-file",
      folder.resolve("samples.csv"),
      "--both -c",
      ShallowQueues.rperfConfig(folder)
    };
    String reserved = LabLink.shell("cat /proc/sys/vm/nr_hugepages").strip();
    try {
      LabLink.shell("echo 0 >/proc/sys/vm/nr_hugepages");
      Running.inJvm(command).finish().failed(1, "vm.nr_hugepages");
      LabLink.shell("echo 8 >/proc/sys/vm/nr_hugepages");
      assertThat(Running.inJvm(command).finish().succeeded().json().count("samples")).isEqualTo(10);
    } finally {
      LabLink.shell("echo " + reserved + " >/proc/sys/vm/nr_hugepages");
    }
  }
}
