package io.rdmaasync.tools.sweep;

import static io.rdmaasync.tools.testing.Results.assertBandwidthAddsUp;
import static io.rdmaasync.tools.testing.Results.assertPercentiles;
import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code --repeat}, and what else lets a reader judge a curve. */
class RepeatTest {
  private static final String WRITE = "write_bw -d soft --warmup 0 -n 20 ";
  private static final Key RATE = Key.GIGABITS_PER_SECOND;

  @TempDir Path folder;

  private static List<Double> runs(Fields result, Key key) {
    return result.objects("per_run").stream().map(run -> run.number(key)).sorted().toList();
  }

  @Test
  void eachPointIsItsMedianRunWithTheRangeInEveryForm() throws IOException {
    Path csv = folder.resolve("a.csv");
    Path html = folder.resolve("a.html");
    List<Fields> results =
        Running.inJvm(
                WRITE, "-s 64,4k --workers 2,1 --repeat 3 --json --csv", csv, "--report", html)
            .finish()
            .succeeded()
            .jsonList();

    assertThat(results)
        .hasSize(4)
        .allSatisfy(
            result -> {
              assertBandwidthAddsUp(result);
              assertThat(result.count("runs")).isEqualTo(3);
              assertThat(runs(result, RATE))
                  .containsExactly(
                      Repeats.min(result, RATE), result.number(RATE), Repeats.max(result, RATE));
            });
    for (int i : List.of(0, 2)) {
      assertThat(results.get(i).number("speedup"))
          .isEqualTo(results.get(i).number(RATE) / results.get(i + 1).number(RATE));
      assertThat(results.get(i + 1).number("speedup")).isEqualTo(1);
    }
    assertThat(Files.readAllLines(csv))
        .hasSize(5)
        .first()
        .asString()
        .contains("runs", "range.gigabits_per_second.min", "speedup");
    Fields first = results.getFirst();
    String range =
        TextFormat.number(Repeats.min(first, RATE))
            + " to "
            + TextFormat.number(Repeats.max(first, RATE));
    assertThat(html)
        .content()
        .contains(
            "Speed-up by workers",
            "class=\"range\"",
            "<td>" + range + "</td>",
            "(from " + range + ")")
        .doesNotContain("NaN");
  }

  @Test
  void aSeriesHasOneColourOnTheWholePage() throws IOException {
    Path html = folder.resolve("a.html");
    Running.inJvm(WRITE, "-s 64,4k --workers 1,2,4 --report", html).finish().succeeded();

    var legend =
        Pattern.compile("<li><i class=\"([^\"]*)\"></i>([^<]*)")
            .matcher(Files.readString(html))
            .results()
            .toList();
    var styles =
        legend.stream()
            .collect(
                Collectors.groupingBy(
                    entry -> entry.group(2),
                    Collectors.mapping(entry -> entry.group(1), Collectors.toSet())));
    assertThat(legend).hasSizeGreaterThan(styles.size());
    assertThat(styles.values()).allMatch(each -> each.size() == 1).doesNotHaveDuplicates();
  }

  @Test
  void theTableHasTheRangeOrSaysThatThereIsNone() {
    assertThat(Running.inJvm(WRITE, "-s 64 --workers 1,2 --repeat 2").finish().succeeded().out())
        .contains("median of 2 runs", "range of Gbit/s", "speed-up")
        .containsPattern("\\d to \\d.* 1\\.00 ");
    assertThat(Running.inJvm(WRITE, "-s 64 --repeat 2").finish().succeeded().out())
        .containsPattern("median of 2 runs, which gave \\S+ to \\S+ Gbit/s");
    assertThat(Running.inJvm(WRITE, "-s 64 --workers 1,2").finish().succeeded().out())
        .contains("Each row is one run", "--repeat");
  }

  @Test
  void bothEndsOfALatencyRunTakeTheWorseOfTwoMiddleRuns() {
    String command = "send_lat -d soft --warmup 0 -n 50 --json";
    var pair = Pair.inJvm(command, command + " --repeat 4").succeeded();
    for (Fields result : List.of(pair.server().json(), pair.client().json())) {
      assertPercentiles(result);
      assertThat(result.number("p50_ns")).isEqualTo(runs(pair.client().json(), Key.P50_NS).get(2));
      assertThat(Repeats.max(result, Key.P99_NS)).isEqualTo(runs(result, Key.P99_NS).getLast());
    }
  }

  @Test
  void thePointsTakeTurnsAndAStopKeepsTheRunsSoFar() {
    try (var run =
        Running.inJvm(
            "write_bw -d soft --warmup 0 -s 64 --workers 1,2 -D 0.2 --repeat 1000 --json")) {
      run.awaitErr("round ([2-9]|\\d\\d+) of 1000, point [12] of 2: measuring");
      run.terminate();
      List<Fields> results = run.finish().failed(1, "interrupted").jsonList();

      assertThat(results)
          .extracting(result -> result.text("status"))
          .containsExactly("ok", "ok", "interrupted");
      assertThat(results.get(0).count("runs") - results.get(1).count("runs")).isBetween(0L, 1L);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"read_bw", "read_lat"})
  void aWarmUpThatIsLongEnoughToTellSaysWhetherItSettled(String command) {
    Fields result =
        Running.inJvm(command, "-d soft --warmup 1 -n 1 -s 8 --json").finish().succeeded().json();
    assertThat(result.asMap()).containsKey("warmup_settled");
  }

  @Test
  void quietLeavesStderrEmpty() {
    assertThat(
            Running.inJvm("write_bw -d soft --warmup 0 -s 64 -D 1.2 --quiet")
                .finish()
                .succeeded()
                .err())
        .isEmpty();
  }

  @Test
  void resultsSayWhenAndWhere() {
    Instant before = Instant.now().minusSeconds(1);
    var pair = Pair.inJvm(WRITE + "-s 8 --json", WRITE).succeeded();
    Fields result = pair.server().json();

    assertThat(Instant.parse(result.text("time"))).isBetween(before, Instant.now());
    assertThat(result.asMap())
        .containsEntry("version", Launcher.version())
        .containsEntry("peer_version", Launcher.version())
        .containsEntry("host", Machine.facts().host())
        .containsEntry("peer_host", Machine.facts().host())
        .containsEntry("peer_address", HOST);
    assertThat(pair.client().out())
        .contains(
            "on %1$s (GID %2$s) with %1$s (GID %3$s)"
                .formatted(result.text("host"), result.text("peer_gid"), result.text("gid")));
  }
}
