package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.LatencyHistogram;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Origin;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Section.Axis;
import io.rdmaasync.tools.report.Section.Figure;
import io.rdmaasync.tools.report.Section.Scale;
import io.rdmaasync.tools.report.Section.Series;
import io.rdmaasync.tools.report.Table;
import io.rdmaasync.tools.sweep.Repeats;
import io.rdmaasync.tools.sweep.ResultView;
import io.rdmaasync.tools.sweep.RowNotes;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Shows latency results in the terminal and in the HTML report. */
record LatencyView(LatencyFlags flags) implements ResultView {
  @Override
  public List<String> rangeKeys() {
    return List.of("p50_ns", "min_ns", "p99_ns", "p99_9_ns");
  }

  @Override
  public boolean higherIsBetter() {
    return false;
  }

  private static Table table(boolean range) {
    var columns = new ArrayList<Column>();
    columns.add(Column.size("size", "message_bytes"));
    columns.add(Column.count("samples", 9, "samples"));
    columns.addAll(LatencyHistogram.TIMES.stream().map(Key::column).toList());
    columns.add(
        new Column("GC pauses", 0, "gc_pauses", r -> TextFormat.decimal(both(r, "gc_pauses"), 0)));
    columns.add(
        new Column(
            "GC ms",
            0,
            "gc_pauses",
            r -> TextFormat.decimal(both(r, "gc_pause_seconds") * 1000, 0)));
    columns.add(Column.decimal("CPU %", 0, "cpu_percent", 1, 0));
    if (range) {
      columns.add(Column.count("runs", 0, "runs"));
      for (String name : List.of("p50", "p99")) {
        columns.add(
            Repeats.column(
                "range of " + name + " us",
                name + "_ns",
                nanos -> TextFormat.decimal(nanos / 1000, 2)));
      }
    }
    return new Table(columns);
  }

  /** Adds up a key of both ends, because a GC pause at either one delays a round. */
  private static double both(Fields result, String key) {
    return result.number(key) + (result.has("peer_" + key) ? result.number("peer_" + key) : 0);
  }

  @Override
  public void print(PrintWriter out, Fields result, boolean first) {
    if (result.has(Key.PEER_PROGRAM) && result.count(Key.SAMPLES) == 0) {
      out.printf(
          "%s: %s%n%s%nThe client has finished, and has the times%n",
          result.text(Key.COMMAND), ConnectionFields.where(result), Origin.describe(result));
      return;
    }
    Table table = table(flags.repeat() > 1);
    if (first) {
      out.printf(
          "%s: %s%s%n",
          result.text(Key.COMMAND),
          ConnectionFields.where(result),
          (result.flag(Key.CALLBACKS) ? ", callbacks" : "")
              + (result.flag(Key.VERIFIED) ? ", verified" : ""));
      out.printf(
          "Each time is %s. GC pauses are those of %s.%n",
          span(result), result.has(Key.PEER_PROGRAM) ? "this end" : "both ends");
      RowNotes.printMethod(out, result, flags);
      out.println(table.header());
    }
    out.println(table.row(result) + RowNotes.after(result));
  }

  static List<Section> sections(List<Fields> all) {
    var results = all.stream().filter(result -> result.has(Key.P50_NS)).toList();
    var sections = new ArrayList<Section>();
    if (!results.isEmpty()) {
      sections.add(headline(results.getFirst()));
      sections.add(
          LatencyHistogram.plot(
              "Latency by percentile, " + span(results.getFirst()),
              results.stream()
                  .map(result -> LatencyHistogram.series(size(result), result))
                  .toList()));
    }
    if (results.stream().map(LatencyView::size).distinct().count() > 1) {
      sections.add(bySize(results));
    }
    Table table = table(all.stream().anyMatch(result -> result.has(Key.RANGE)));
    sections.add(new Section.Rows("Results", RowNotes.withJit(table, all), all));
    var withErrors = all.stream().filter(row -> !CostMeter.movedCounters(row).isEmpty()).toList();
    if (!withErrors.isEmpty()) {
      sections.add(CostMeter.counterRows(withErrors, LatencyView::size));
    }
    return sections;
  }

  private static Section headline(Fields result) {
    return new Section.Headline(
        Stream.of("min", "p50", "p99", "p99.9", "max")
            .map(
                name ->
                    new Figure(
                        name + " at " + size(result),
                        TextFormat.decimal(micros(result, name), 2),
                        "µs"))
            .toList());
  }

  private static Section bySize(List<Fields> results) {
    var sorted =
        results.stream()
            .sorted(Comparator.comparingLong(row -> row.count(Key.MESSAGE_BYTES)))
            .toList();
    var series = new ArrayList<Series>();
    for (String name : List.of("min", "p50", "p99", "p99.9")) {
      var points =
          sorted.stream().map(r -> Repeats.point(r.number(Key.MESSAGE_BYTES), r, key(name), 1000));
      series.add(new Series(name, points.toList()));
    }
    return new Section.Plot(
        "Latency by message size",
        new Axis("message size", Scale.LOG2, value -> Sizes.exact(Math.round(value))),
        Axis.of("microseconds", Scale.LOG10),
        series);
  }

  private static double micros(Fields result, String name) {
    return result.number(key(name)) / 1000;
  }

  private static String key(String name) {
    return name.replace('.', '_') + "_ns";
  }

  private static String size(Fields result) {
    return Sizes.exact(result.count(Key.MESSAGE_BYTES));
  }

  private static String span(Fields result) {
    return result.text(Key.MEASURES).equals("round_trip")
        ? "a whole round trip"
        : "half a round trip";
  }
}
