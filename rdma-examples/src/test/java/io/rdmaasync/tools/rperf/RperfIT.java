package io.rdmaasync.tools.rperf;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RperfIT {
  @Test
  void readsTheWorkingFoldersFileAndReportsOnASignal(@TempDir Path folder) throws IOException {
    try (var agent = Running.inJvm("rperf -d soft --bind", Running.HOST, 0)) {
      Files.writeString(
          folder.resolve("config.toml"),
          "device.name = 'soft'\ntest.duration = 10\nconnection.server_port = " + agent.port());
      try (var probe =
          Running.process(Running.jarCommand("rperf --json").directory(folder.toFile()))) {
        probe.awaitErr("\\d samples?");
        probe.terminate();
        Fields result = probe.finish().failed(1, "interrupted").json();
        assertThat(result.text("status")).isEqualTo("interrupted");
        assertThat(result.text("path")).isEqualTo("shared-memory");
        assertThat(Files.readAllLines(folder.resolve("tx_times.csv")))
            .hasSizeGreaterThan(1)
            .hasSize(1 + (int) result.count("samples"));
      }
    }
  }

  @Test
  void replacesOnlyAFileThatWasNamed(@TempDir Path folder) throws IOException {
    Path earlier = Files.writeString(folder.resolve("tx_times.csv"), "earlier samples");
    Path second = Files.writeString(folder.resolve("tx_times.2.csv"), "more of them");

    Outcome unnamed = probeIn(folder, "");
    assertThat(unnamed.err()).contains("tx_times.3.csv", "--samples-file");
    assertThat(unnamed.json().text("samples_file")).isEqualTo("tx_times.3.csv");
    assertThat(Files.readAllLines(folder.resolve("tx_times.3.csv"))).hasSize(11);
    assertThat(earlier).hasContent("earlier samples");
    assertThat(second).hasContent("more of them");

    probeIn(folder, " --samples-file tx_times.csv");
    assertThat(Files.readAllLines(earlier)).hasSize(11);
  }

  private static Outcome probeIn(Path folder, String flags) {
    var command = Running.jarCommand("rperf -d soft --json --count 10" + flags);
    try (var probe = Running.process(command.directory(folder.toFile()))) {
      return probe.finish().succeeded();
    }
  }
}
