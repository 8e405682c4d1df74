package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.report.Fields;
import java.util.Arrays;

/** What the workers of one end did in one pass. Times count from their common start. */
final class PassTotals {
  private final long[] workerMessages;
  private final long[] workerNanos;
  private final long messages;
  private final long nanos;
  private final Timeline timeline;
  private final boolean cutShort;

  PassTotals(long[] messages, long[] nanos, long minNanos, Timeline timeline, boolean cutShort) {
    this.workerMessages = messages;
    this.workerNanos = nanos;
    this.messages = Arrays.stream(messages).sum();
    this.nanos = Arrays.stream(nanos).reduce(Math.max(1, minNanos), Math::max);
    this.timeline = timeline;
    this.cutShort = cutShort;
  }

  /** Reads a peer's totals. */
  static PassTotals from(Fields fields, Workload load) {
    long[] messages = fields.counts("messages", load.workers());
    long[] nanos = fields.counts("worker_nanos", load.workers());
    if (messages.length != load.workers()
        || nanos.length != load.workers()
        || Arrays.stream(messages).anyMatch(count -> count > load.maxPerWorker())) {
      throw new IllegalArgumentException("the peer's counts do not fit the agreed settings");
    }
    var timeline = Timeline.from(fields.object("timeline"));
    return new PassTotals(
        messages, nanos, fields.count("nanos"), timeline, fields.flag("cut_short"));
  }

  Fields toFields() {
    return new Fields()
        .put("messages", Arrays.stream(workerMessages).boxed().toList())
        .put("worker_nanos", Arrays.stream(workerNanos).boxed().toList())
        .put("nanos", nanos)
        .put("timeline", timeline.toFields())
        .put("cut_short", cutShort);
  }

  long messages() {
    return messages;
  }

  long messages(int worker) {
    return workerMessages[worker];
  }

  long nanos() {
    return nanos;
  }

  long nanos(int worker) {
    return Math.max(1, workerNanos[worker]);
  }

  double messagesAt(double atNanos) {
    return timeline.at(atNanos, nanos, messages);
  }

  int samples() {
    return timeline.size();
  }

  boolean cutShort() {
    return cutShort;
  }
}
