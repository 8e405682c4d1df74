package io.rdmaasync.tools;

import static io.rdmaasync.tools.testing.Results.assertVerified;
import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Device;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Ports;
import io.rdmaasync.tools.testing.Running;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CallCommandsTest extends CallCommandsCases {
  CallCommandsTest() {
    super(Device.SOFTWARE);
  }

  @ParameterizedTest
  @ValueSource(strings = {"call_bw --workers 2", "call_lat", "call_lat --callbacks"})
  void aSweepCrossesFromMessagesToTransfersAndWritesEveryOutput(
      String command, @TempDir Path folder) {
    Path csv = folder.resolve("calls.csv");
    Path page = folder.resolve("calls.html");
    List<Fields> results =
        Running.inJvm(
                command, quick, "--size 1,8192,8193,1MiB --count 5 --csv", csv, "--report", page)
            .finish()
            .succeeded()
            .jsonList();
    assertThat(results)
        .allMatch(result -> result.flag("verified"))
        .extracting(result -> result.count("message_bytes"))
        .containsExactly(1L, 8192L, 8193L, 1L << 20);
    assertThat(csv).content().hasLineCount(5);
    assertThat(page).content().contains("<svg");
  }

  @Test
  void oneServerTakesTwoClientsAtOnce() {
    try (var server = Running.inJvm("call_bw", quick, "-s 64 -n 9 --clients 2 0 --bind", HOST);
        var first = Running.inJvm("call_bw", quick, HOST, server.port());
        var second = Running.inJvm("call_bw", quick, HOST, server.port())) {
      assertVerified(first.finish().succeeded().json(), 4, 9);
      assertVerified(second.finish().succeeded().json(), 4, 9);
      assertThat(server.finish().succeeded().json().count("messages")).isEqualTo(72);
    }
  }

  @Test
  void blockStoreRunsInOneProcessAndNamesAServerThatIsNotThere() {
    assertThat(Running.inJvm("block_store -d soft").finish().succeeded().out().lines())
        .containsExactly("hello");
    Running.inJvm("block_store -d soft", HOST, Ports.free()).finish().failed(1, "was not run");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          call_bw --perftest       | perftest has no calls
          call_bw --bidirectional  | leave out --bidirectional
          call_lat --size 2GiB     | --size must be from 1
          block_store --block 64   | --block must be from 0 to 63
          block_store 0 --put text | are for the client
          """)
  void badUsageIsRefusedByName(String commandLine, String complaint) {
    Running.inJvm(commandLine).finish().failed(2, complaint);
  }
}
