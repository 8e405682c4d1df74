package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section.Point;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The runs of one point, and the result that stands for them. */
public final class Repeats {
  private final ResultView view;
  private final List<Fields> runs = new ArrayList<>();

  Repeats(ResultView view) {
    this.view = view;
  }

  void add(Fields run) {
    runs.add(run);
  }

  int count() {
    return runs.size();
  }

  /** Returns the only run if so many were asked for, or else the {@link #median}. */
  Fields summary(int asked) {
    return asked == 1 ? runs.getFirst() : median();
  }

  /**
   * Returns the median run whole, so that its figures still agree with each other, with the range
   * of all the runs. Of two middle runs it takes the worse.
   */
  private Fields median() {
    Key key = view.main();
    // A latency run that was too short for a single sample has no figures.
    List<Fields> measured = runs.stream().filter(run -> run.has(key)).toList();
    if (measured.isEmpty()) {
      return runs.getFirst();
    }
    Comparator<Fields> rising = Comparator.comparingDouble(run -> run.number(key));
    List<Fields> bestFirst =
        measured.stream().sorted(view.higherIsBetter() ? rising.reversed() : rising).toList();
    var range = new Fields();
    for (Key each : view.rangeKeys()) {
      var values = measured.stream().mapToDouble(run -> run.number(each)).summaryStatistics();
      range.put(each, new Fields().put("min", values.getMin()).put("max", values.getMax()));
    }
    return new Fields()
        .putAll(bestFirst.get(bestFirst.size() / 2))
        .put(Key.RUNS, measured.size())
        .put(Key.RANGE, range)
        .put(Key.PER_RUN, measured.stream().map(this::brief).toList());
  }

  private Fields brief(Fields run) {
    var brief = new Fields();
    view.rangeKeys().forEach(key -> brief.put(key, run.get(key)));
    return brief
        .put(Key.WARMUP_SETTLED, run.get(Key.WARMUP_SETTLED))
        .put(Key.BYTES, run.get(Key.BYTES));
  }

  /** Returns the least value of a key over a result's runs. */
  public static double min(Fields result, Key key) {
    return bound(result, key, "min");
  }

  /** Returns the greatest value of a key over a result's runs. */
  public static double max(Fields result, Key key) {
    return bound(result, key, "max");
  }

  private static double bound(Fields result, Key key, String which) {
    return result.has(Key.RANGE) && result.object(Key.RANGE).has(key)
        ? result.object(Key.RANGE).object(key).number(which)
        : result.number(key);
  }

  /** Returns a result's point in a plot, with its range, after dividing by {@code unit}. */
  public static Point point(double x, Fields result, Key key, double unit) {
    return new Point(
        x, result.number(key) / unit, min(result, key) / unit, max(result, key) / unit);
  }

  /** Returns whether the ranges of a key in two results have a value in common. */
  public static boolean overlap(Fields one, Fields other, Key key) {
    return min(one, key) <= max(other, key) && min(other, key) <= max(one, key);
  }

  /** Writes the range of a key over a result's runs. */
  public static String range(Fields result, Key key) {
    return key.format(min(result, key)) + " to " + key.format(max(result, key));
  }

  static Column column(Key key) {
    return new Column(
        "range of " + key.title(),
        2 * key.column().width() + " to ".length(),
        Key.RANGE.id(),
        row -> range(row, key));
  }
}
