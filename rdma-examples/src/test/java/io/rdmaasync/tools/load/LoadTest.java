package io.rdmaasync.tools.load;

import static io.rdmaasync.tools.testing.Results.assertRatesAgree;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Faults;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LoadTest {
  private static final String SMALL = "-d soft --size 64k";

  /** Returns a command with this fault in each direction's writes. */
  private static Load faulty(Faults.Fault fault) {
    return new Load(queuePair -> Faults.on("write", fault).apply(queuePair));
  }

  /** Runs until the corrupt first write has been overwritten by good ones. */
  static Outcome withFirstWriteFlipped(Object... arguments) {
    var sixth = new CompletableFuture<Void>();
    var command =
        faulty(
            (n, write, real) -> {
              if (n == 5) {
                sixth.complete(null);
              }
              if (n > 0) {
                return real.call();
              }
              Faults.flip(write, 1000);
              return ((CompletableFuture<?>) real.call()).thenRun(() -> Faults.flip(write, 1000));
            });
    try (var load = Running.tool(command, arguments)) {
      sixth.thenRun(load::terminate);
      return load.finish();
    }
  }

  static List<Fields> assertPassed(Fields result) {
    assertThat(result.flag("passed")).isTrue();
    assertRatesAgree(result, result.count("message_bytes"));
    List<Fields> directions = result.objects("per_direction");
    for (Fields direction : directions) {
      assertRatesAgree(direction, result.count("message_bytes"));
      assertThat(direction.count("checked_messages"))
          .isPositive()
          .isEqualTo(direction.count("messages"));
    }
    assertThat(directions.stream().mapToLong(one -> one.count("bytes")).sum())
        .isEqualTo(result.count("bytes"));
    return directions;
  }

  @Test
  void printsTheOriginalsLinesAndWritesTheFiles(@TempDir Path folder) throws IOException {
    Path csv = folder.resolve("load.csv");
    Path page = folder.resolve("load.html");
    String out =
        Running.inJvm("load", SMALL, "--duration 0.2 --csv", csv, "--report", page)
            .finish()
            .succeeded()
            .out();

    assertThat(out.lines())
        .startsWith(
            "PRBS32 pattern period is 4294967295",
            "Press Ctrl-C to stop the RDMA test load",
            "",
            "soft port 1 rx_buffer compare : PASS");
    var lines =
        Pattern.compile(
                "(?m)^soft port 1 -> soft port 1 RDMA write transmitted (\\d+) bytes in (\\d+\\.\\d{6}) seconds, ([\\d.]+) Mbytes/sec$")
            .matcher(out)
            .results()
            .toList();
    assertThat(lines).hasSize(2);
    for (var line : lines) {
      assertThat(Double.parseDouble(line.group(2)) * Double.parseDouble(line.group(3)) * 1e6)
          .isCloseTo(Double.parseDouble(line.group(1)), withinPercentage(0.1));
      assertThat(Files.readString(csv)).hasLineCount(3).contains("," + line.group(1) + ",");
    }
    assertThat(Files.readString(page)).contains("PASS", "Throughput over time", "<svg");
  }

  @Test
  void runsSeveralPairsOfAnOddSize() {
    Fields result =
        Running.inJvm(
                "load --pair soft:1,soft --pair soft,soft --size 100003 --duration 0.1 --json")
            .finish()
            .succeeded()
            .json();
    assertThat(assertPassed(result)).hasSize(4);
  }

  @Test
  void bothHostsReportTheSameAndAStopOnOneEndsBoth() {
    try (var server = Running.inJvm("load", SMALL, "--json --bind", Running.HOST, 0);
        var client = Running.inJvm("load -d soft", Running.HOST, server.port())) {
      client.awaitOut("Press Ctrl-C");
      client.terminate();
      String text = client.finish().succeeded().out();
      List<Fields> directions = assertPassed(server.finish().succeeded().json());
      assertThat(directions).hasSize(2);
      assertThat(text)
          .containsSubsequence(
              Running.HOST + " soft port 1 -> soft port 1 RDMA write transmitted ",
              directions.getFirst().count("bytes") + " bytes",
              "soft port 1 -> " + Running.HOST + " soft port 1 RDMA write transmitted ",
              directions.getLast().count("bytes") + " bytes");
    }
  }

  @Test
  void aFlippedByteFailsThoughLaterWritesCoverIt() {
    var outcome = withFirstWriteFlipped(SMALL).failed(1, "FAIL", "byte 1000 of write 1 is 0x");
    assertThat(outcome.out()).contains("rx_buffer compare : FAIL").doesNotContain("PASS");
  }

  @Test
  void aFlippedByteFailsBothHostsAndOnlyItsDirection() {
    try (var server = Running.inJvm("load", SMALL, "--json --bind", Running.HOST, 0)) {
      withFirstWriteFlipped("-d soft", Running.HOST, server.port()).failed(1, "FAIL");
      Fields result = server.finish().failed(1, "FAIL").json();
      assertThat(result.text("status")).isEqualTo("failed");
      assertThat(result.objects("per_direction"))
          .map(one -> one.count("corrupt_messages"))
          .containsExactly(0L, 1L);
    }
  }

  @Test
  void aWriteThatNeverLandsFails() {
    var dropping =
        faulty((n, _, real) -> n == 4 ? CompletableFuture.completedFuture(null) : real.call());
    try (var load = Running.tool(dropping, SMALL)) {
      load.awaitErr("Corruption at soft port 1: byte \\d+ of write 5 ");
      load.terminate();
      load.finish().failed(1, "FAIL");
    }
  }

  @Test
  void checkingAtTheEndSeesTheLastWritesOnly() {
    var outcome = withFirstWriteFlipped("-d soft --size 64k --check-at-end --json");
    assertThat(outcome.json().objects("per_direction"))
        .anyMatch(one -> one.flag("passed") && one.count("checked_messages") == 2);
    var always = faulty((_, _, _) -> CompletableFuture.completedFuture(null));
    Running.tool(always, "-d soft --size 2k --check-at-end --duration 20ms")
        .finish()
        .failed(1, "FAIL");
  }

  @Test
  void aSlowDirectionMissesTheThreshold() {
    var outcome = Running.inJvm("load", SMALL, "--duration 10ms --min-gbps 1e6 --json").finish();
    assertThat(outcome.failed(3, "below --min-gbps").json().flag("passed")).isTrue();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          -d soft --size 1                  | --size must be from 64
          -d soft --size 3g                 | --size must be from 64
          -d soft --duration 0              | --duration must be above 0
          -d soft --numa-node-offset -1     | --numa-node-offset must be from 0
          --pair soft                       | --pair takes two ports
          --pair soft:0,soft                | must be from 1 to 255
          --pair soft,soft -d soft          | --pair names two ports of this host
          -d soft --csv /no/such/folder/x   | cannot write
          """)
  void refusesBadUsageBeforeTheRun(String arguments, String words) {
    assertThat(Running.inJvm("load", arguments).finish().failed(2, words).out()).isEmpty();
  }

  @Test
  void refusesMoreThanTheMachinesMemory() {
    Running.inJvm("load --size 2g", " --pair soft,soft".repeat(1000))
        .finish()
        .failed(1, "of memory", "lower --size");
  }
}
