package io.rdmaasync.tools.measure;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Section.Axis;
import io.rdmaasync.tools.report.Section.Point;
import io.rdmaasync.tools.report.Section.Scale;
import io.rdmaasync.tools.report.Section.Series;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.HdrHistogram.Histogram;

/**
 * Records any number of times in fixed memory, to three significant digits. The minimum, maximum
 * and mean are exact. A time may be negative, because rperf records differences. It is not
 * thread-safe.
 */
public final class LatencyHistogram {
  /** The times in a {@link #summary}. */
  public static final List<Key> TIMES =
      List.of(
          Key.MIN_NS, Key.P50_NS, Key.P99_NS, Key.P99_9_NS, Key.P99_99_NS, Key.MAX_NS, Key.MEAN_NS);

  private static final int MAX_POINTS = 64;
  private static final long LONGEST = Duration.ofHours(1).toNanos();
  private static final int POINTS_PER_NINE = 8;

  private final Histogram positive = new Histogram(LONGEST, 3);
  private final Histogram negative = new Histogram(LONGEST, 3);
  private long min = Long.MAX_VALUE;
  private long max = Long.MIN_VALUE;
  private double sum;

  /** Adds a time. It allocates nothing. */
  public void record(long nanos) {
    (nanos < 0 ? negative : positive).recordValue(Math.abs(Math.clamp(nanos, -LONGEST, LONGEST)));
    min = Math.min(min, nanos);
    max = Math.max(max, nanos);
    sum += (double) nanos;
  }

  /** Returns the number of times. */
  public long count() {
    return positive.getTotalCount() + negative.getTotalCount();
  }

  /** Returns the number of times below zero. */
  public long negatives() {
    return negative.getTotalCount();
  }

  /**
   * Returns the least time that this percentage of the times do not exceed. It needs a recorded
   * time.
   */
  public long percentile(double percent) {
    long rank = Math.clamp((long) Math.ceil(percent / 100 * (double) count() - 1e-6), 1, count());
    if (rank == 1 || rank == count()) {
      return rank == 1 ? min : max;
    }
    long value =
        rank <= negatives()
            ? -ranked(negative, negatives() - rank + 1)
            : ranked(positive, rank - negatives());
    return Math.clamp(value, min, max);
  }

  private static long ranked(Histogram histogram, long rank) {
    return histogram.getValueAtPercentile(
        100 * ((double) rank - 0.5) / (double) histogram.getTotalCount());
  }

  /**
   * Returns the number of samples and, if there are any, the {@link #TIMES} and the distribution.
   */
  public Fields summary() {
    var summary = new Fields().put(Key.SAMPLES, count());
    if (count() == 0) {
      return summary;
    }
    return summary
        .put(Key.MIN_NS, min)
        .put(Key.P50_NS, percentile(50))
        .put(Key.P99_NS, percentile(99))
        .put(Key.P99_9_NS, percentile(99.9))
        .put(Key.P99_99_NS, percentile(99.99))
        .put(Key.MAX_NS, max)
        .put(Key.MEAN_NS, sum / (double) count())
        .put(Key.DISTRIBUTION, distribution());
  }

  /** Returns the keys of a peer's {@link #summary}, checked, and nothing else that it sent. */
  public static Fields readSummary(Fields sent) {
    var summary = new Fields().put(Key.SAMPLES, sent.count(Key.SAMPLES));
    if (sent.count(Key.SAMPLES) == 0) {
      return summary;
    }
    for (Key key : TIMES.subList(0, TIMES.indexOf(Key.MEAN_NS))) {
      summary.put(key, sent.integer(key.id(), Long.MIN_VALUE, Long.MAX_VALUE));
    }
    var points = new ArrayList<Fields>();
    for (Fields point : sent.objects(Key.DISTRIBUTION.id(), MAX_POINTS)) {
      long nanos = point.integer(Key.NS.id(), Long.MIN_VALUE, Long.MAX_VALUE);
      points.add(new Fields().put(Key.PERCENTILE, point.number(Key.PERCENTILE)).put(Key.NS, nanos));
    }
    return summary.put(Key.MEAN_NS, sent.number(Key.MEAN_NS)).put(Key.DISTRIBUTION, points);
  }

  /** Returns percentiles that lie closer together toward the tail, as far as there are samples. */
  private List<Fields> distribution() {
    var points = new ArrayList<Fields>();
    for (int i = 0; i < MAX_POINTS; i++) {
      double above = Math.pow(10, -(double) i / POINTS_PER_NINE);
      if (above * (double) count() < 0.999) {
        break;
      }
      double percent = Math.rint(1e8 * 100 * (1 - above)) / 1e8;
      points.add(new Fields().put(Key.PERCENTILE, percent).put(Key.NS, percentile(percent)));
    }
    return points;
  }

  /** Returns the line of a {@link #summary} in a {@link #plot}. */
  public static Series series(String name, Fields summary) {
    List<Fields> points =
        summary.has(Key.DISTRIBUTION) ? summary.objects(Key.DISTRIBUTION) : List.of();
    return new Series(
        name,
        points.stream()
            .map(p -> new Point(p.number(Key.PERCENTILE), p.number(Key.NS) / 1000))
            .toList());
  }

  /**
   * Returns a plot of latency by percentile, on a logarithmic scale if all times are above zero.
   */
  public static Section plot(String title, List<Series> series) {
    boolean positive =
        series.stream().flatMap(line -> line.points().stream()).allMatch(point -> point.y() > 0);
    return new Section.Plot(
        title,
        Axis.of("percentile", Scale.PERCENTILE),
        Axis.of("microseconds", positive ? Scale.LOG10 : Scale.LINEAR),
        series);
  }
}
