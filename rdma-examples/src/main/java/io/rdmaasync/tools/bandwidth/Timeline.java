package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.report.Fields;
import java.util.Arrays;

/**
 * Records a rising count over time in fixed memory, for the plot of throughput.
 *
 * <ol>
 *   <li>Keep every {@code stride}-th sample that is offered. The stride starts at 1.
 *   <li>When the arrays are full, drop every other sample and double the stride. So the samples
 *       stay evenly spread over a run of any length.
 *   <li>To get the count at any time, interpolate between the samples on either side of it.
 * </ol>
 */
final class Timeline {
  private static final int MAX_SAMPLES = 256;

  private final long[] nanos = new long[MAX_SAMPLES];
  private final long[] counts = new long[MAX_SAMPLES];
  private int size;
  private long stride = 1;
  private long offered;

  void add(long atNanos, long count) {
    if (++offered % stride != 0) {
      return;
    }
    nanos[size] = atNanos;
    counts[size++] = count;
    if (size == MAX_SAMPLES) {
      size /= 2;
      stride *= 2;
      for (int i = 0; i < size; i++) {
        nanos[i] = nanos[2 * i + 1];
        counts[i] = counts[2 * i + 1];
      }
    }
  }

  int size() {
    return size;
  }

  /**
   * Returns the count at a time. The count is 0 at time 0, and {@code endCount} at {@code
   * endNanos}.
   */
  double at(double atNanos, long endNanos, long endCount) {
    if (atNanos >= (double) endNanos) {
      return (double) endCount;
    }
    int next = 0;
    while (next < size && (double) nanos[next] <= atNanos) {
      next++;
    }
    boolean last = next == size || nanos[next] >= endNanos;
    double fromNanos = next == 0 ? 0 : (double) nanos[next - 1];
    double fromCount = next == 0 ? 0 : (double) counts[next - 1];
    double toNanos = (double) (last ? endNanos : nanos[next]);
    double toCount = (double) (last ? endCount : counts[next]);
    return fromCount + (toCount - fromCount) * (atNanos - fromNanos) / (toNanos - fromNanos);
  }

  Fields toFields() {
    return new Fields()
        .put("nanos", Arrays.stream(nanos, 0, size).boxed().toList())
        .put("counts", Arrays.stream(counts, 0, size).boxed().toList());
  }

  static Timeline from(Fields fields) {
    long[] nanos = fields.counts("nanos", MAX_SAMPLES);
    long[] counts = fields.counts("counts", MAX_SAMPLES);
    var timeline = new Timeline();
    for (int i = 0; i < Math.min(nanos.length, counts.length); i++) {
      timeline.add(nanos[i], counts[i]);
    }
    return timeline;
  }
}
