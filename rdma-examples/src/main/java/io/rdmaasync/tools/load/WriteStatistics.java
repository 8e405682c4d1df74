package io.rdmaasync.tools.load;

import io.rdmaasync.tools.measure.Rates;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import java.util.ArrayList;
import java.util.List;

/** Counts and times one direction's writes, in fixed memory. */
final class WriteStatistics {
  /** The most points of the throughput over time. */
  static final int MAX_POINTS = 128;

  private record Point(long nanos, long writes) {}

  private final long messageBytes;
  private List<Point> points = new ArrayList<>();
  private long nanosPerPoint = 100_000_000;
  private long start;
  private long posted;
  private long completed;
  private long lastCompletion;
  private long idleNanos;

  WriteStatistics(long messageBytes) {
    this.messageBytes = messageBytes;
  }

  synchronized void start(long nanos) {
    start = nanos;
  }

  synchronized void posted() {
    if (posted++ == completed) {
      idleNanos += System.nanoTime() - start - lastCompletion;
    }
  }

  synchronized void completed() {
    completed++;
    lastCompletion = System.nanoTime() - start;
    if (lastCompletion - (points.isEmpty() ? 0 : points.getLast().nanos) >= nanosPerPoint) {
      points.add(new Point(lastCompletion, completed));
    }
    if (points.size() == MAX_POINTS) {
      var thinned = new ArrayList<Point>();
      for (int i = 1; i < points.size(); i += 2) {
        thinned.add(points.get(i));
      }
      points = thinned;
      nanosPerPoint *= 2;
    }
  }

  synchronized long bytes() {
    return completed * messageBytes;
  }

  synchronized Fields describe() {
    double seconds = (double) lastCompletion / 1e9;
    return Rates.of(messageBytes, completed, seconds)
        .put("idle_seconds", (double) idleNanos / 1e9)
        .put(Key.TIMELINE, timeline());
  }

  private List<Fields> timeline() {
    var timeline = new ArrayList<Fields>();
    var from = new Point(0, 0);
    for (Point to : points.isEmpty() ? List.of(new Point(lastCompletion, completed)) : points) {
      double bytes = (double) ((to.writes - from.writes) * messageBytes);
      timeline.add(
          new Fields()
              .put(Key.SECONDS, (double) to.nanos / 1e9)
              .put(Key.BYTES_PER_SECOND, bytes * 1e9 / (double) (to.nanos - from.nanos)));
      from = to;
    }
    return timeline;
  }
}
