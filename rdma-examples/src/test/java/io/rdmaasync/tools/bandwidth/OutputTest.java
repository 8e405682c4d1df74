package io.rdmaasync.tools.bandwidth;

import static io.rdmaasync.tools.testing.Results.assertRatesAgree;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The table, the CSV file and the page: all there, and all saying the same. */
class OutputTest {
  private static final String SEND = "send_bw -d soft --warmup 0";

  @TempDir Path folder;

  @Test
  void theTableHasEachWorkerAndTheTotal() {
    String out = Running.inJvm(SEND, "--count 25 --size 1000 --verify").finish().succeeded().out();
    assertThat(out).contains("device soft, path in-process", "Warm-up: none", "Verified", "CPU");
    var rows = out.lines().filter(line -> line.matches(" *(\\d|total)  .*")).map(OutputTest::words);
    assertThat(rows)
        .allSatisfy(cells -> assertRatesAgree(rates(cells, 1), 1000))
        .extracting(cells -> String.join(" ", cells.subList(0, 3)))
        .containsExactly(
            "0 25 25,000", "1 25 25,000", "2 25 25,000", "3 25 25,000", "total 100 100,000");
  }

  @Test
  void aSweepAgreesWithItselfInEveryForm() throws IOException {
    Path csv = folder.resolve("a b.csv");
    Path html = folder.resolve("a.html");
    Outcome outcome =
        Running.inJvm(SEND, "--size 1,512 --workers 1,3 --count 30 --csv", csv, "--report", html)
            .finish()
            .succeeded();

    assertThat(outcome.out().lines().filter(line -> line.matches(" *\\d+ B .*")))
        .map(OutputTest::words)
        .hasSize(4)
        .allSatisfy(cells -> assertRowAgrees(cells));

    List<String> lines = Files.readAllLines(csv);
    List<String> keys = List.of(lines.getFirst().split(",", -1));
    assertThat(keys).contains("schema", "device", "path", "status", "cpu_percent");
    assertThat(lines).hasSize(5);
    for (String line : lines.subList(1, 5)) {
      String[] cells = line.split(",", -1);
      var row = new Fields();
      for (int i = 0; i < cells.length; i++) {
        row.put(
            keys.get(i), cells[i].matches("\\d+(\\.\\d+)?") ? Double.valueOf(cells[i]) : cells[i]);
      }
      assertRatesAgree(row, (long) row.number("message_bytes"));
    }

    String page = Files.readString(html);
    assertThat(page)
        .contains("Throughput by message size", "Throughput by workers", "Throughput over time")
        .contains("Settings", "Machine", "--count 30", "in-process")
        .doesNotContain("NaN", "Infinity");
    assertThat(page.lines().filter(line -> line.startsWith("<tr><td>")))
        .map(line -> words(line.replaceAll("<[^>]*>", " ")))
        .hasSize(4)
        .allSatisfy(cells -> assertRowAgrees(cells));
  }

  @Test
  void anUnwritableFileIsRefusedBeforeTheRunAndHarmsNoOther() throws IOException {
    Path earlier = Files.writeString(folder.resolve("earlier.csv"), "kept");
    Outcome outcome =
        Running.inJvm(SEND, "--json --csv", earlier, "--report", folder.resolve("no/a.html"))
            .finish();

    assertThat(outcome.failed(2, "--report", "folder does not exist").err()).hasLineCount(1);
    assertThat(outcome.json().text("status")).isEqualTo("bad_usage");
    Running.inJvm(SEND, "--csv", folder).finish().failed(2, "cannot write", "--csv");
    Running.inJvm(SEND, "--csv", earlier, "--report", earlier).finish().failed(2, "the same file");
    Running.inJvm(SEND, "--workers 0 --csv", earlier).finish().failed(2, "--workers");
    assertThat(earlier).hasContent("kept");
  }

  @Test
  void aFailureIsWrittenToo() throws IOException {
    Path csv = folder.resolve("a.csv");
    Path html = folder.resolve("a.html");
    Running.inJvm(SEND, "--workers 60000 --size 1GiB --csv", csv, "--report", html)
        .finish()
        .failed(1, "of memory");
    assertThat(Files.readString(csv)).contains("failed", "of memory");
    assertThat(Files.readString(html)).containsPattern("class=\"problem\">[^<]*of memory");
  }

  @Test
  void aRunThatMeasuresNothingLeavesEarlierResults() throws IOException {
    Path csv = Files.writeString(folder.resolve("a.csv"), "kept");
    Path html = Files.writeString(folder.resolve("a.html"), "kept");

    Running.inJvm("send_bw -d nosuch0 --csv", csv, "--report", html).finish().exited(1);

    assertThat(csv).hasContent("kept");
    assertThat(html).hasContent("kept");
  }

  @Test
  @DisabledOnOs(OS.WINDOWS)
  void anEarlierFileIsReplacedThroughItsLinkAndKeepsItsMode() throws IOException {
    Path csv = Files.writeString(folder.resolve("a.csv"), "old\n".repeat(10_000));
    var mode = PosixFilePermissions.fromString("rw-r-----");
    Files.setPosixFilePermissions(csv, mode);
    Path link = Files.createSymbolicLink(folder.resolve("link.csv"), csv);

    Running.inJvm(SEND, "--count 1 --csv", link).finish().succeeded();

    assertThat(csv).content().startsWith("schema,").hasLineCount(2);
    assertThat(Files.getPosixFilePermissions(csv)).isEqualTo(mode);
    assertThat(link).isSymbolicLink();
    assertThat(folder.toFile().list()).hasSize(2);
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aFullDiskUnderOneFileSparesTheOtherAndShowsInTheJson() {
    Path html = folder.resolve("a.html");

    Outcome outcome =
        Running.inJvm(SEND, "--count 1 --json --csv /dev/full --report", html).finish();

    Fields result = outcome.failed(1, "cannot write /dev/full").json();
    assertThat(result.asMap()).containsEntry("status", "failed").containsKey("bytes_per_second");
    assertThat(html).content().contains("Throughput");
  }

  @Test
  void aServerThatRunsForEverTellsOfEachMissAndStillEndsWell() {
    try (var server =
        Running.inJvm(SEND, "--json --forever --min-gbps 1e9 0 --bind", Running.HOST)) {
      Running.inJvm(SEND, "--count 1", Running.HOST, server.port()).finish().succeeded();
      server.awaitErr("below --min-gbps");
      server.awaitOut("missed_threshold");
      server.terminate();

      assertThat(server.finish().succeeded().out()).hasLineCount(1);
    }
  }

  private static List<String> words(String line) {
    return Pattern.compile(" +").splitAsStream(line.strip()).toList();
  }

  /** Checks a sweep's row: size, its unit, workers, Gbit/s, messages/s, speed-up, CPU and MiB/s. */
  private static void assertRowAgrees(List<String> cells) {
    double[] values =
        Stream.of(0, 3, 4, 7)
            .mapToDouble(at -> Double.parseDouble(cells.get(at).replace(",", "")))
            .toArray();
    double bytesPerSecond = values[0] * values[2];
    assertThat(values[1] * 1e9 / 8).isCloseTo(bytesPerSecond, withinPercentage(0.1));
    assertThat(values[3] * (1 << 20)).isCloseTo(bytesPerSecond, withinPercentage(0.1));
  }

  /** Reads the six columns of figures that start at a cell. */
  private static Fields rates(List<String> cells, int first) {
    double[] values =
        cells.subList(first, first + 6).stream()
            .mapToDouble(cell -> Double.parseDouble(cell.replace(",", "")))
            .toArray();
    return new Fields()
        .put("messages", values[0])
        .put("bytes", values[1])
        .put("seconds", values[2])
        .put("bytes_per_second", values[3] * (1 << 20))
        .put("gigabits_per_second", values[4])
        .put("messages_per_second", values[5]);
  }
}
