package io.rdmaasync.tools.measure;

import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Section.Axis;
import io.rdmaasync.tools.report.Section.Point;
import io.rdmaasync.tools.report.Section.Scale;
import io.rdmaasync.tools.report.Section.Series;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;

/**
 * Records any number of times in fixed memory, to three significant digits. The minimum, maximum
 * and mean are exact. A time may be negative, because rperf records differences. It is not
 * thread-safe.
 */
public final class LatencyHistogram {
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
   * Returns {@code samples} and, if there are any, {@code min_ns}, {@code p50_ns}, {@code p99_ns},
   * {@code p99_9_ns}, {@code p99_99_ns}, {@code max_ns}, {@code mean_ns} and {@code distribution}.
   */
  public Fields summary() {
    var summary = new Fields().put("samples", count());
    if (count() == 0) {
      return summary;
    }
    return summary
        .put("min_ns", min)
        .put("p50_ns", percentile(50))
        .put("p99_ns", percentile(99))
        .put("p99_9_ns", percentile(99.9))
        .put("p99_99_ns", percentile(99.99))
        .put("max_ns", max)
        .put("mean_ns", sum / (double) count())
        .put("distribution", distribution());
  }

  /** Returns the keys of a peer's {@link #summary}, checked, and nothing else that it sent. */
  public static Fields readSummary(Fields sent) {
    var summary = new Fields().put("samples", sent.count("samples"));
    if (sent.count("samples") == 0) {
      return summary;
    }
    for (String key : List.of("min_ns", "p50_ns", "p99_ns", "p99_9_ns", "p99_99_ns", "max_ns")) {
      summary.put(key, sent.integer(key, Long.MIN_VALUE, Long.MAX_VALUE));
    }
    var points = new ArrayList<Fields>();
    for (Fields point : sent.objects("distribution", MAX_POINTS)) {
      long nanos = point.integer("ns", Long.MIN_VALUE, Long.MAX_VALUE);
      points.add(new Fields().put("percentile", point.number("percentile")).put("ns", nanos));
    }
    return summary.put("mean_ns", sent.number("mean_ns")).put("distribution", points);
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
      points.add(new Fields().put("percentile", percent).put("ns", percentile(percent)));
    }
    return points;
  }

  /** Returns the columns of a {@link #summary}, in microseconds. */
  public static List<Column> columns() {
    return Stream.of("min", "p50", "p99", "p99.9", "p99.99", "max", "mean")
        .map(name -> Column.decimal(name + " us", 9, name.replace('.', '_') + "_ns", 1000, 2))
        .toList();
  }

  /** Returns the line of a {@link #summary} in a {@link #plot}. */
  public static Series series(String name, Fields summary) {
    List<Fields> points = summary.has("distribution") ? summary.objects("distribution") : List.of();
    return new Series(
        name,
        points.stream()
            .map(p -> new Point(p.number("percentile"), p.number("ns") / 1000))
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
