package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.measure.LatencyHistogram;
import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Section.Axis;
import io.rdmaasync.tools.report.Section.Figure;
import io.rdmaasync.tools.report.Section.Scale;
import io.rdmaasync.tools.report.Section.Series;
import io.rdmaasync.tools.report.Table;
import io.rdmaasync.tools.sweep.Repeats;
import io.rdmaasync.tools.sweep.ResultTable;
import io.rdmaasync.tools.sweep.ResultView;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Shows latency results in the terminal and in the HTML report. */
final class LatencyView implements ResultView {
  private static final List<Key> PLOTTED =
      List.of(Key.MIN_NS, Key.P50_NS, Key.P99_NS, Key.P99_9_NS);

  @Override
  public List<Key> rangeKeys() {
    return List.of(Key.P50_NS, Key.MIN_NS, Key.P99_NS, Key.P99_9_NS);
  }

  @Override
  public String unit() {
    return "us at p50";
  }

  @Override
  public boolean higherIsBetter() {
    return false;
  }

  @Override
  public List<Column> columns() {
    var pauses =
        new Column(
            Key.GC_PAUSE_SECONDS.title(), 0, Key.GC_PAUSE_SECONDS.id(), LatencyView::pauseMillis);
    return List.of(
        Key.P99_NS.column(),
        Key.P99_9_NS.column(),
        Key.P99_99_NS.column(),
        Key.MAX_NS.column(),
        pauses,
        Key.MIN_NS.column(),
        Key.MEAN_NS.column(),
        Key.CPU_PERCENT.column(),
        Key.SAMPLES.column());
  }

  private static String pauseMillis(Fields result) {
    return both(result, Key.GC_PAUSE_SECONDS, Key.PEER_GC_PAUSE_SECONDS);
  }

  /** Adds up a key of both ends, because a GC pause at either one delays a round. */
  private static String both(Fields result, Key own, Key peers) {
    return own.format(result.number(own) + (result.has(peers) ? result.number(peers) : 0));
  }

  @Override
  public String subject(Fields result) {
    return (result.text(Key.MEASURES).equals("round_trip")
            ? "a whole round trip"
            : "half a round trip")
        + (result.flag(Key.CALLBACKS) ? ", callbacks" : "");
  }

  @Override
  public void printAlone(PrintWriter out, Fields result) {
    if (result.has(Key.PEER_PROGRAM) && result.count(Key.SAMPLES) == 0) {
      out.println("The client has finished, and has the times");
      return;
    }
    var columns = new ArrayList<>(LatencyHistogram.TIMES.stream().map(Key::column).toList());
    columns.addFirst(Key.SAMPLES.column());
    var rows = new ArrayList<>(List.of(result));
    if (result.has(Key.TCP)) {
      columns.addFirst(
          new Column("", 0, Key.SAMPLES.id(), row -> row.has(Key.TCP) ? "ours" : "TCP"));
      rows.add(result.object(Key.TCP));
    }
    new Table(columns).print(out, rows);
    out.printf(
        "GC pauses of %s: %s, %s ms in all%n",
        result.has(Key.PEER_PROGRAM) ? "this end" : "both ends",
        both(result, Key.GC_PAUSES, Key.PEER_GC_PAUSES),
        pauseMillis(result));
  }

  List<Section> sections(List<Fields> all) {
    var results = all.stream().filter(result -> result.has(Key.P50_NS)).toList();
    var sections = new ArrayList<Section>();
    if (!results.isEmpty()) {
      sections.add(headline(results.getFirst()));
      var series = new ArrayList<Series>();
      for (Fields result : results) {
        String size = Key.MESSAGE_BYTES.of(result);
        series.add(LatencyHistogram.series(size, result));
        if (result.has(Key.TCP)) {
          series.add(LatencyHistogram.series(size + Series.OVER_TCP, result.object(Key.TCP)));
        }
      }
      sections.add(
          LatencyHistogram.plot("Latency by percentile, " + subject(results.getFirst()), series));
    }
    if (!ResultTable.swept(results).isEmpty()) {
      sections.add(bySize(results));
    }
    sections.addAll(ResultTable.sections(this, all));
    return sections;
  }

  private static Section headline(Fields result) {
    var figures = new ArrayList<Figure>();
    for (Key key : List.of(Key.MIN_NS, Key.P50_NS, Key.P99_NS, Key.P99_9_NS, Key.MAX_NS)) {
      figures.add(
          new Figure(name(key) + " at " + Key.MESSAGE_BYTES.of(result), key.of(result), "µs"));
    }
    if (result.has(Key.TCP_RATIO)) {
      figures.add(2, ResultTable.tcpFigure("p50 of TCP sockets", result, Key.P50_NS, "µs"));
    }
    return new Section.Headline(figures);
  }

  private static Section bySize(List<Fields> results) {
    var sorted =
        results.stream()
            .sorted(Comparator.comparingLong(row -> row.count(Key.MESSAGE_BYTES)))
            .toList();
    var series = new ArrayList<Series>();
    PLOTTED.forEach(key -> series.add(series(name(key), sorted, key)));
    series.add(series(name(Key.P50_NS) + Series.OVER_TCP, ResultTable.tcp(sorted), Key.P50_NS));
    return new Section.Plot(
        "Latency by message size",
        Axis.of(Key.MESSAGE_BYTES),
        Axis.of("microseconds", Scale.LOG10),
        series);
  }

  private static Series series(String name, List<Fields> results, Key key) {
    return new Series(
        name,
        results.stream()
            .filter(row -> row.has(key))
            .map(row -> Repeats.point(row.number(Key.MESSAGE_BYTES), row, key, 1000))
            .toList());
  }

  private static String name(Key time) {
    return time.title().replace(" us", "");
  }
}
