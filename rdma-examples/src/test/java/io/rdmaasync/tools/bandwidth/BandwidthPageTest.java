package io.rdmaasync.tools.bandwidth;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Section.Figure;
import io.rdmaasync.tools.report.Section.Series;
import io.rdmaasync.tools.testing.Running;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What the page claims of results whose figures the test has chosen. */
class BandwidthPageTest {
  @Test
  void noPointIsTheBestWhileItsRangeOverlapsAnothers() {
    assertThat(headline(point(1, 5, 4, 7), point(2, 8, 6, 9), point(4, 2, 1, 3)).getFirst().name())
        .isEqualTo(
            "Highest median throughput: 2 workers, whose range overlaps that of 1 other point");
    assertThat(headline(point(1, 5, 4, 5.5), point(2, 8, 6, 9)).getFirst().name())
        .isEqualTo("Best throughput: 2 workers");
  }

  @Test
  void oneRunMakesNoBestPoint() {
    assertThat(
            headline(
                point(1, 5, 5, 5).put(Key.RANGE, null), point(2, 8, 8, 8).put(Key.RANGE, null)))
        .noneMatch(figure -> figure.name().matches("(?i).*best.*"));
  }

  @Test
  void theDataMovedIsThatOfEveryRun() {
    String page =
        Running.inJvm("write_bw -d soft --warmup 0 -s 1k --workers 1,3 -n 10 --repeat 5 --report -")
            .finish()
            .succeeded()
            .out();

    assertThat(page).contains("<h2>Data moved</h2><strong>200.0 KiB</strong>");
  }

  @Test
  void legendsKeepThePointsOrder() {
    var plots =
        BandwidthPage.sections(List.of(point(1, 5, 4, 7), point(2, 8, 6, 9), point(4, 2, 1, 3)))
            .stream()
            .filter(
                section ->
                    section instanceof Section.Plot plot && plot.title().contains("over time"))
            .map(Section.Plot.class::cast);

    assertThat(plots.flatMap(plot -> plot.series().stream()))
        .map(Series::name)
        .containsExactly("1 worker", "2 workers", "4 workers");
  }

  private static List<Figure> headline(Fields... results) {
    return ((Section.Headline) BandwidthPage.sections(List.of(results)).getFirst()).figures();
  }

  private static Fields point(int workers, double rate, double min, double max) {
    var range = Map.of("min", min, "max", max);
    return new Fields()
        .put(Key.COMMAND, "send_bw")
        .put(Key.WORKERS, workers)
        .put(Key.VERIFIED, false)
        .put(Key.BYTES, 1)
        .put(Key.CPU_PERCENT, 1)
        .put(Key.GIGABITS_PER_SECOND, rate)
        .put(Key.MESSAGES_PER_SECOND, rate)
        .put(Key.PORT_COUNTERS, Map.of())
        .put(Key.TIMELINE, List.of())
        .put(Key.RUNS, 3)
        .put(
            Key.RANGE,
            new Fields().put(Key.GIGABITS_PER_SECOND, range).put(Key.MESSAGES_PER_SECOND, range));
  }
}
