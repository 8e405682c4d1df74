package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Table;
import java.util.ArrayList;
import java.util.List;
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
    columns.addAll(view.columns());
    return new Table(columns);
  }

  /** Returns the page's table of results, and that of the port's counters if any has moved. */
  public static List<Section> sections(ResultView view, List<Fields> results) {
    List<Key> swept = swept(results);
    List<Key> labels = swept.isEmpty() && results.size() > 1 ? List.of(Key.TIME) : swept;
    var columns = new ArrayList<>(of(labels, view, results).within(PAGE_WIDTH).columns());
    if (results.stream().anyMatch(WarmUp::endedUnsettled)) {
      columns.add(
          new Column(
              "JIT",
              0,
              Key.WARMUP_SETTLED.id(),
              row -> WarmUp.endedUnsettled(row) ? "not settled" : "settled"));
    }
    Section rows = new Section.Rows("Results", new Table(columns), results);
    var withErrors =
        results.stream().filter(row -> !CostMeter.movedCounters(row).isEmpty()).toList();
    return withErrors.isEmpty()
        ? List.of(rows)
        : List.of(rows, CostMeter.counterRows(withErrors, row -> nameWithout(row, List.of())));
  }

  /** Returns whether any result has the key. */
  public static boolean any(List<Fields> results, Key key) {
    return results.stream().anyMatch(result -> result.has(key));
  }
}
