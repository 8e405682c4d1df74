package io.rdmaasync.tools.interop;

import static io.rdmaasync.tools.testing.Results.assertPercentiles;
import static io.rdmaasync.tools.testing.Results.assertRatesAgree;
import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Ports;
import io.rdmaasync.tools.testing.Running;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The eight measuring commands against stock perftest, in both roles, on Soft-RoCE. */
@Tag("lab")
class PerftestLabTest {
  private static final int COUNT = 20;
  private static final String PROGRAMS =
      """
      send_bw, 8192
      write_bw, 100
      read_bw, 8192
      atomic_bw, 8
      send_lat, 2
      write_lat, 100
      read_lat, 2
      atomic_lat, 8
      """;

  private record Ends(Fields ours, String stock) {}

  @ParameterizedTest
  @CsvSource(textBlock = PROGRAMS)
  void callsStockServer(String command, int size) {
    Ends ends = call(command, size, "", "");
    if (command.endsWith("_bw")) {
      assertBandwidth(ends, command, size, COUNT);
    } else {
      assertPercentiles(ends.ours());
      assertThat(ends.ours().count("samples"))
          .isEqualTo(command.equals("write_lat") ? COUNT - 1 : COUNT);
    }
  }

  @ParameterizedTest
  @CsvSource(textBlock = PROGRAMS)
  void servesStockClient(String command, int size) {
    Ends ends = serve(command, size, "", "");
    if (command.endsWith("_bw")) {
      assertBandwidth(ends, command, size, COUNT);
    } else {
      assertThat(row(ends, size, COUNT)[2]).as("the least latency").isPositive();
      assertThat(ends.ours().count("samples")).isEqualTo(command.equals("write_lat") ? COUNT : 0);
    }
  }

  @Test
  void severalQueuePairsASmallerMtuAndAWarmUp() {
    Ends called = call("send_bw", 4096, "-q 2 --workers 3 --warmup 0.1", "-q 2 -m 1024");
    assertBandwidth(called, "send_bw", 4096, 2 * COUNT);
    assertThat(called.ours().count("mtu")).isEqualTo(1024);
    assertThat(called.ours().count("warmup_messages")).isPositive();

    Ends served =
        serve(
            "read_bw",
            4096,
            "-q 2 -m 512",
            "-q 2 -o 2 -x " + Stock.gidIndex(entry -> !entry.gid().isIpv4()));
    assertBandwidth(served, "read_bw", 4096, 2 * COUNT);
    assertThat(served.ours().count("mtu")).isEqualTo(512);
  }

  @Test
  void aStockServerPrintsOurGigabits() {
    Ends ends = call("read_bw", 65_536, "--report_gbits", "--report_gbits");
    assertThat(row(ends, 65_536, COUNT)[3])
        .isCloseTo(ends.ours().number("gigabits_per_second"), within(0.01));
  }

  @Test
  void aServerWithTheOtherKindOfGidIsExplained() {
    int port = Stock.nextPort();
    try (var server =
        stock(
            "read_lat",
            2,
            "-p " + port + " -x " + Stock.gidIndex(entry -> !entry.gid().isIpv4()))) {
      Ports.awaitListening(server, port);
      ours("read_lat", 2, HOST + ":" + port)
          .finish()
          .failed(1, "only one of them is IPv4; give this end -x");
    }
  }

  @Test
  void aClientWithoutTheFlagIsToldOfIt() {
    int port = Stock.nextPort();
    try (var server = stock("read_lat", 2, "-p " + port)) {
      Ports.awaitListening(server, port);
      Running.inJvm("read_lat", HOST, port).finish().failed(1, "add --perftest");
    }
  }

  private static void assertBandwidth(Ends ends, String command, int size, int messages) {
    assertThat(ends.ours().asMap())
        .containsEntry("messages", messages)
        .containsEntry("message_bytes", size);
    assertRatesAgree(ends.ours(), size);
    double millions = row(ends, size, messages)[4];
    assertThat(millions).isPositive();
    // Both ends of a one-sided run print the client's figures.
    if (!command.equals("send_bw")) {
      assertThat(millions).isCloseTo(ends.ours().number("messages_per_second") / 1e6, within(1e-6));
    }
  }

  /** Returns perftest's row, which starts with the size and the count. */
  private static double[] row(Ends ends, int size, int count) {
    var row = Pattern.compile("(?m)^ " + size + " +" + count + " .*").matcher(ends.stock());
    assertThat(row.find()).as(ends.stock()).isTrue();
    return Arrays.stream(row.group().strip().split("\\s+"))
        .mapToDouble(Double::parseDouble)
        .toArray();
  }

  private static Ends call(String command, int size, String ourFlags, String stockFlags) {
    return withAWorkingClock(
        () -> {
          int port = Stock.nextPort();
          try (var server = stock(command, size, stockFlags + " -p " + port)) {
            Ports.awaitListening(server, port);
            try (var client = ours(command, size, ourFlags + " -p " + port + " " + HOST)) {
              return List.of(client.finish(), server.finish());
            }
          }
        });
  }

  private static Ends serve(String command, int size, String ourFlags, String stockFlags) {
    return withAWorkingClock(
        () -> {
          try (var server = ours(command, size, ourFlags + " -p 0 --bind " + HOST);
              var client = stock(command, size, stockFlags + " -p " + server.port() + " " + HOST)) {
            return List.of(server.finish(), client.finish());
          }
        });
  }

  /**
   * Runs our end and perftest's. On a busy machine perftest can fail to calibrate its clock, and
   * then has no figures. It says so, and only then is the run repeated.
   */
  private static Ends withAWorkingClock(Supplier<List<Outcome>> run) {
    List<Outcome> ends = run.get();
    for (int i = 0; i < 3 && ends.getLast().err().contains("Correlation coefficient"); i++) {
      ends = run.get();
    }
    return check(ends.getFirst(), ends.getLast());
  }

  private static Running ours(String command, int size, String flags) {
    return Running.inJvm(
        command,
        "--perftest --json --timeout 60 -s",
        size,
        "-n",
        COUNT,
        flags.contains("--warmup") ? "" : "--warmup 0",
        flags);
  }

  private static Running stock(String command, int size, String flags) {
    return Running.program(
        "ib_" + command,
        "--use_old_post_send -F -n",
        COUNT,
        command.startsWith("atomic") ? "" : "-s " + size,
        flags);
  }

  private static Ends check(Outcome ours, Outcome theirs) {
    assertThat(List.of(ours.exitCode(), theirs.exitCode()))
        .as("%s%n%s", ours, theirs)
        .containsOnly(0);
    Fields result = ours.succeeded().json();
    theirs.succeeded();
    assertThat(theirs.err()).doesNotContain("Failed", "Couldn't", "Unable");
    assertThat(result.asMap())
        .containsEntry("path", "verbs")
        .containsKeys("peer_version", "peer_gid");
    return new Ends(result, theirs.out());
  }
}
