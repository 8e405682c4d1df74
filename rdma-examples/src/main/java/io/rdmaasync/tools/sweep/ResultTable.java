package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Section.Figure;
import io.rdmaasync.tools.report.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * The table of a sweep, for the terminal and the page. It has the settings that tell its rows
 * apart, the main figure with its range, and then as many further figures as fit.
 */
public final class ResultTable {
  private static final List<Key> SETTINGS =
      List.of(Key.MESSAGE_BYTES, Key.WORKERS, Key.DEPTH, Key.QPS);

  /** The page has room for about so many characters, and for the column on the JIT. */
  private static final int PAGE_WIDTH = 135;

  private ResultTable() {}

  /** Returns the settings that differ between these points. */
  public static List<Key> swept(List<Fields> points) {
    return SETTINGS.stream()
        .filter(key -> points.stream().map(point -> point.get(key)).distinct().count() > 1)
        .toList();
  }

  /** Names a point by these settings, as in {@code 4 KiB, 2 workers}. */
  public static String name(Fields point, List<Key> settings) {
    return settings.stream()
        .map(
            key ->
                switch (key) {
                  case WORKERS -> TextFormat.count(point.count(key), "worker");
                  case DEPTH -> "depth " + key.of(point);
                  case QPS -> TextFormat.count(point.count(key), "queue pair");
                  default -> key.of(point);
                })
        .collect(Collectors.joining(", "));
  }

  /** Names a point by all its settings but these. */
  static String nameWithout(Fields point, List<Key> settings) {
    return name(
        point, SETTINGS.stream().filter(key -> point.has(key) && !settings.contains(key)).toList());
  }

  /** Returns all the columns for results that have the optional keys of these. */
  static Table of(List<Key> labels, ResultView view, List<Fields> results) {
    Key main = view.main();
    var columns = new ArrayList<>(labels.stream().map(Key::column).toList());
    columns.add(main.column());
    if (any(results, Key.RANGE)) {
      columns.add(Repeats.column(main));
    }
    if (any(results, Key.TCP)) {
      columns.add(ofTcp("TCP " + main.title(), main.column().width(), main, main::of));
      columns.add(Key.TCP_RATIO.column());
      if (any(results, Key.RANGE)) {
        columns.add(
            ofTcp(
                "range of TCP",
                Repeats.column(main).width(),
                main,
                tcp -> Repeats.range(tcp, main)));
      }
    }
    columns.addAll(view.columns());
    return new Table(columns);
  }

  private static Column ofTcp(String title, int width, Key key, Function<Fields, String> format) {
    return new Column(
        title,
        width,
        Key.TCP.id(),
        row -> row.object(Key.TCP).has(key) ? format.apply(row.object(Key.TCP)) : "-");
  }

  /** Returns the results of TCP, from those results that have one. */
  public static List<Fields> tcp(List<Fields> results) {
    return results.stream()
        .filter(row -> row.has(Key.TCP))
        .map(row -> row.object(Key.TCP))
        .toList();
  }

  /** Returns the page's table of results, and that of the port's counters if any has moved. */
  public static List<Section> sections(ResultView view, List<Fields> results) {
    List<Key> swept = swept(results);
    List<Key> labels = swept.isEmpty() && results.size() > 1 ? List.of(Key.TIME) : swept;
    var columns = new ArrayList<>(of(labels, view, results).within(PAGE_WIDTH).columns());
    if (results.stream().anyMatch(ResultTable::unsettled)) {
      columns.add(
          new Column(
              "JIT",
              0,
              Key.WARMUP_SETTLED.id(),
              row -> unsettled(row) ? "not settled" : "settled"));
    }
    Section rows = new Section.Rows("Results", new Table(columns), results);
    var withErrors =
        results.stream().filter(row -> !CostMeter.movedCounters(row).isEmpty()).toList();
    return withErrors.isEmpty()
        ? List.of(rows)
        : List.of(rows, CostMeter.counterRows(withErrors, row -> nameWithout(row, List.of())));
  }

  /** Returns TCP's main figure and the ratio, for the top of the page. */
  public static Figure tcpFigure(String title, Fields result, Key main, String unit) {
    return new Figure(
        title,
        main.of(result.object(Key.TCP)),
        "%s; ours is %s times that".formatted(unit, Key.TCP_RATIO.of(result)));
  }

  /** Returns whether any result has the key. */
  public static boolean any(List<Fields> results, Key key) {
    return results.stream().anyMatch(result -> result.has(key));
  }

  /** Returns whether the JIT could have moved a result's figures, or those of TCP beside them. */
  static boolean unsettled(Fields result) {
    return WarmUp.endedUnsettled(result)
        || (result.has(Key.TCP) && WarmUp.endedUnsettled(result.object(Key.TCP)));
  }
}
