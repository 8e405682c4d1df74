package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Section.Axis;
import io.rdmaasync.tools.report.Section.Figure;
import io.rdmaasync.tools.report.Section.Point;
import io.rdmaasync.tools.report.Section.Scale;
import io.rdmaasync.tools.report.Section.Series;
import io.rdmaasync.tools.sweep.Repeats;
import io.rdmaasync.tools.sweep.ResultTable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Stream;

/** The figures, plots and tables of a bandwidth run's HTML report. */
final class BandwidthPage {
  private static final int MAX_TIMELINES = 8;
  private static final Axis THROUGHPUT = Axis.of("Gbit/s", Scale.LINEAR);

  private final List<Fields> results;
  private final List<Key> swept;

  private BandwidthPage(List<Fields> results) {
    this.results = results;
    swept = ResultTable.swept(results);
  }

  static List<Section> sections(List<Fields> results) {
    return new BandwidthPage(results).all();
  }

  private List<Section> all() {
    var sections = new ArrayList<Section>();
    sections.add(headline());
    for (Key along : swept) {
      // With a line for each size, a linear scale would press the small sizes onto the axis.
      boolean linePerSize = swept.contains(Key.MESSAGE_BYTES) && along != Key.MESSAGE_BYTES;
      Axis yAxis = linePerSize ? Axis.of("Gbit/s", Scale.LOG10) : THROUGHPUT;
      sections.add(plot("Throughput", along, Key.GIGABITS_PER_SECOND, yAxis));
    }
    boolean speedUp = ResultTable.any(results, Key.SPEEDUP);
    if (speedUp) {
      sections.add(
          plot(
              "Speed-up",
              Key.WORKERS,
              Key.SPEEDUP,
              Axis.of("times one worker's rate", Scale.LINEAR)));
    }
    if (swept.contains(Key.MESSAGE_BYTES)) {
      var rate = new Axis("messages a second", Scale.LOG10, BandwidthPage::brief);
      sections.add(plot("Message rate", Key.MESSAGE_BYTES, Key.MESSAGES_PER_SECOND, rate));
    }
    sections.add(overTime());
    sections.addAll(ResultTable.sections(new BandwidthView(speedUp), results));
    if (results.size() == 1) {
      sections.add(BandwidthView.breakdown(results.getFirst()));
    }
    return sections;
  }

  private Section headline() {
    boolean verified = results.stream().allMatch(row -> row.flag(Key.VERIFIED));
    double bytes =
        results.stream()
            .flatMap(
                row -> row.has(Key.PER_RUN) ? row.objects(Key.PER_RUN).stream() : Stream.of(row))
            .mapToDouble(run -> run.number(Key.BYTES))
            .sum();
    Fields fastest = highest(Key.GIGABITS_PER_SECOND).getFirst();
    var figures = new ArrayList<Figure>();
    figures.add(top("throughput", Key.GIGABITS_PER_SECOND));
    if (fastest.has(Key.TCP_RATIO)) {
      Key rate = Key.GIGABITS_PER_SECOND;
      figures.add(
          ResultTable.tcpFigure(
              results.size() == 1 ? "TCP sockets" : "TCP sockets at " + name(fastest, swept),
              fastest,
              rate,
              rate.title()));
    }
    figures.add(top("message rate", Key.MESSAGES_PER_SECOND));
    figures.add(
        new Figure(
            results.size() == 1 ? "CPU" : "CPU at " + name(fastest, swept),
            Key.CPU_PERCENT.of(fastest) + "%",
            "of one core"));
    figures.add(
        new Figure("Data moved", Sizes.rounded(bytes), verified ? "verified" : "not verified"));
    return new Section.Headline(figures);
  }

  /**
   * Returns the highest value of a key. Its point is called the best only if its runs show that.
   */
  private Figure top(String what, Key key) {
    Fields top = highest(key).getFirst();
    long rivals = results.stream().filter(row -> Repeats.overlap(row, top, key)).count() - 1;
    String title;
    if (results.size() == 1) {
      title = Character.toUpperCase(what.charAt(0)) + what.substring(1);
    } else if (!top.has(Key.RANGE) || top.count(Key.RUNS) == 1) {
      title = "Highest %s, in one run: %s".formatted(what, name(top, swept));
    } else if (rivals > 0) {
      title =
          "Highest median %s: %s, whose range overlaps that of %s"
              .formatted(what, name(top, swept), TextFormat.count(rivals, "other point"));
    } else {
      title = "Best %s: %s".formatted(what, name(top, swept));
    }
    return new Figure(
        title,
        key.of(top),
        key.title() + (top.has(Key.RANGE) ? " (" + Repeats.range(top, key) + ")" : ""));
  }

  private Section plot(String what, Key along, Key key, Axis yAxis) {
    var others = swept.stream().filter(each -> each != along).toList();
    var lines = new LinkedHashMap<String, List<Point>>();
    for (Fields row : results) {
      String name = name(row, others);
      if (row.has(key)) {
        lines.computeIfAbsent(name, _ -> new ArrayList<>()).add(point(row.number(along), row, key));
      }
      if (row.has(Key.TCP) && row.object(Key.TCP).has(key)) {
        lines
            .computeIfAbsent(name + Series.OVER_TCP, _ -> new ArrayList<>())
            .add(point(row.number(along), row.object(Key.TCP), key));
      }
    }
    var series = new ArrayList<Series>();
    lines.forEach(
        (name, points) ->
            series.add(
                new Series(
                    name, points.stream().sorted(Comparator.comparingDouble(Point::x)).toList())));
    Axis xAxis = Axis.of(along);
    return new Section.Plot(what + " by " + xAxis.label(), xAxis, yAxis, series);
  }

  /**
   * Returns a point with its range. For a speed-up, that is the rate's range over one worker's
   * rate.
   */
  private static Point point(double x, Fields result, Key key) {
    Key rate = Key.GIGABITS_PER_SECOND;
    return key == Key.SPEEDUP
        ? Repeats.point(x, result, rate, result.number(rate) / result.number(key))
        : Repeats.point(x, result, key, 1);
  }

  private Section overTime() {
    var shown = highest(Key.GIGABITS_PER_SECOND).stream().limit(MAX_TIMELINES).toList();
    var series = new ArrayList<Series>();
    for (Fields row : results) {
      if (shown.contains(row) && row.has(Key.TIMELINE)) {
        series.add(new Series(name(row, swept), steps(row)));
        if (row.has(Key.TCP)) {
          series.add(new Series(name(row, swept) + Series.OVER_TCP, steps(row.object(Key.TCP))));
        }
      }
    }
    String which = shown.size() < results.size() ? ", the " + shown.size() + " highest" : "";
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

  private List<Fields> highest(Key key) {
    return results.stream().sorted(Comparator.comparingDouble(row -> -row.number(key))).toList();
  }

  private String name(Fields result, List<Key> settings) {
    if (!settings.isEmpty()) {
      return ResultTable.name(result, settings);
    }
    // Results that have the same settings come from one long run, or from a server's many clients.
    return result.text(swept.isEmpty() && results.size() > 1 ? Key.TIME : Key.COMMAND);
  }

  private static String brief(double value) {
    long whole = Math.round(value);
    if (whole >= 1_000_000) {
      return whole / 1_000_000 + " M";
    }
    return whole >= 1000 ? whole / 1000 + " k" : TextFormat.decimal(value, value < 1 ? 2 : 0);
  }
}
