package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Section.Axis;
import io.rdmaasync.tools.report.Section.Figure;
import io.rdmaasync.tools.report.Section.Point;
import io.rdmaasync.tools.report.Section.Scale;
import io.rdmaasync.tools.report.Section.Series;
import io.rdmaasync.tools.report.Table;
import io.rdmaasync.tools.sweep.Repeats;
import io.rdmaasync.tools.sweep.RowNotes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.Collectors;

/** The figures, plots and tables of a bandwidth run's HTML report. */
final class BandwidthPage {
  private static final int MAX_TIMELINES = 8;
  private static final Axis THROUGHPUT = Axis.of("Gbit/s", Scale.LINEAR);

  /** A setting that can be swept. */
  private record Dimension(String key, String name, LongFunction<String> format) {
    Axis axis() {
      return key.equals("message_bytes")
          ? new Axis(name, Scale.LOG2, value -> Sizes.exact(Math.round(value)))
          : Axis.of(name, Scale.LOG2);
    }
  }

  private static final Dimension SIZE =
      new Dimension("message_bytes", "message size", Sizes::exact);
  private static final Dimension WORKERS =
      new Dimension("workers", "workers", n -> TextFormat.count(n, "worker"));
  private static final List<Dimension> DIMENSIONS =
      List.of(
          SIZE,
          WORKERS,
          new Dimension("depth", "depth", n -> "depth " + n),
          new Dimension("qps", "queue pairs", n -> TextFormat.count(n, "queue pair")));

  private final List<Fields> results;
  private final List<Dimension> swept;

  private BandwidthPage(List<Fields> results) {
    this.results = results;
    swept =
        DIMENSIONS.stream()
            .filter(d -> results.stream().map(row -> row.count(d.key())).distinct().count() > 1)
            .toList();
  }

  static List<Section> sections(List<Fields> results) {
    return new BandwidthPage(results).all();
  }

  private List<Section> all() {
    var sections = new ArrayList<Section>();
    sections.add(headline());
    for (Dimension along : swept) {
      // With a line for each size, a linear scale would press the small sizes onto the axis.
      boolean linePerSize = swept.contains(SIZE) && !along.equals(SIZE);
      Axis yAxis = linePerSize ? Axis.of("Gbit/s", Scale.LOG10) : THROUGHPUT;
      sections.add(plot("Throughput", along, "gigabits_per_second", yAxis));
    }
    if (any("speedup")) {
      var yAxis = Axis.of("times one worker's rate", Scale.LINEAR);
      sections.add(plot("Speed-up", WORKERS, "speedup", yAxis));
    }
    if (swept.contains(SIZE)) {
      var rate = new Axis("messages a second", Scale.LOG10, BandwidthPage::brief);
      sections.add(plot("Message rate", SIZE, "messages_per_second", rate));
    }
    sections.add(overTime());
    if (results.size() == 1) {
      Fields only = results.getFirst();
      sections.add(
          new Section.Rows(
              "Workers", BandwidthTables.breakdown(only), BandwidthTables.breakdownRows(only)));
    }
    if (results.size() > 1 || any("range") || results.stream().anyMatch(WarmUp::endedUnsettled)) {
      Table table = BandwidthTables.sweep(any("range"), any("speedup"));
      sections.add(new Section.Rows("Results", RowNotes.withJit(table, results), results));
    }
    var withErrors =
        results.stream().filter(row -> !CostMeter.movedCounters(row).isEmpty()).toList();
    if (!withErrors.isEmpty()) {
      sections.add(CostMeter.counterRows(withErrors, row -> name(row, DIMENSIONS)));
    }
    return sections;
  }

  private boolean any(String key) {
    return results.stream().anyMatch(row -> row.has(key));
  }

  private Section headline() {
    Fields fastest = best("bytes_per_second").getFirst();
    Fields busiest = best("messages_per_second").getFirst();
    boolean one = results.size() == 1;
    boolean verified = results.stream().allMatch(row -> row.flag(Key.VERIFIED));
    return new Section.Headline(
        List.of(
            new Figure(
                one ? "Throughput" : "Best throughput: " + name(fastest, swept),
                TextFormat.number(fastest.number(Key.GIGABITS_PER_SECOND)),
                "Gbit/s" + range(fastest, "gigabits_per_second")),
            new Figure(
                one ? "Message rate" : "Best rate: " + name(busiest, swept),
                TextFormat.number(busiest.number(Key.MESSAGES_PER_SECOND)),
                "messages/s" + range(busiest, "messages_per_second")),
            new Figure(
                one ? "CPU" : "CPU at the best throughput",
                TextFormat.decimal(fastest.number(Key.CPU_PERCENT), 0) + "%",
                "of one core"),
            new Figure(
                "Data moved",
                Sizes.rounded(results.stream().mapToDouble(row -> row.number(Key.BYTES)).sum()),
                verified ? "verified" : "not verified")));
  }

  private Section plot(String what, Dimension along, String key, Axis yAxis) {
    var others = swept.stream().filter(d -> !d.equals(along)).toList();
    var lines = new LinkedHashMap<String, List<Point>>();
    results.stream()
        .filter(row -> row.has(key))
        .sorted(Comparator.comparingLong(row -> row.count(along.key())))
        .forEach(
            row ->
                lines
                    .computeIfAbsent(name(row, others), _ -> new ArrayList<>())
                    .add(point(row.number(along.key()), row, key)));
    var series = new ArrayList<Series>();
    lines.forEach((name, points) -> series.add(new Series(name, points)));
    return new Section.Plot(what + " by " + along.name(), along.axis(), yAxis, series);
  }

  private static String range(Fields result, String key) {
    return result.has(Key.RANGE)
        ? " (%s to %s)"
            .formatted(
                TextFormat.number(Repeats.min(result, key)),
                TextFormat.number(Repeats.max(result, key)))
        : "";
  }

  /**
   * Returns a point with its range. For a speed-up, that is the rate's range over one worker's
   * rate.
   */
  private static Point point(double x, Fields result, String key) {
    String rate = "gigabits_per_second";
    return key.equals("speedup")
        ? Repeats.point(x, result, rate, result.number(rate) / result.number(key))
        : Repeats.point(x, result, key, 1);
  }

  private Section overTime() {
    var shown =
        best("bytes_per_second").stream()
            .filter(row -> row.has(Key.TIMELINE))
            .limit(MAX_TIMELINES)
            .toList();
    var series = shown.stream().map(row -> new Series(name(row, swept), steps(row))).toList();
    String which = shown.size() < results.size() ? ", the " + shown.size() + " fastest" : "";
    return new Section.Plot(
        "Throughput over time" + which, Axis.of("seconds", Scale.LINEAR), THROUGHPUT, series);
  }

  private static List<Point> steps(Fields result) {
    var points = new ArrayList<Point>();
    for (Fields interval : result.objects(Key.TIMELINE)) {
      double rate = interval.number(Key.BYTES_PER_SECOND) * 8 / 1e9;
      if (points.isEmpty()) {
        points.add(new Point(0, rate));
      }
      points.add(new Point(interval.number(Key.SECONDS), rate));
    }
    return points;
  }

  private List<Fields> best(String key) {
    return results.stream().sorted(Comparator.comparingDouble(row -> -row.number(key))).toList();
  }

  private static String name(Fields result, List<Dimension> dimensions) {
    return dimensions.isEmpty()
        ? result.text(Key.COMMAND)
        : dimensions.stream()
            .map(d -> d.format().apply(result.count(d.key())))
            .collect(Collectors.joining(", "));
  }

  private static String brief(double value) {
    long whole = Math.round(value);
    if (whole >= 1_000_000) {
      return whole / 1_000_000 + " M";
    }
    return whole >= 1000 ? whole / 1000 + " k" : TextFormat.decimal(value, value < 1 ? 2 : 0);
  }
}
