package io.rdmaasync.tools.measure;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;

/** Works out a result's rates from one count and one time, so that they agree with each other. */
public final class Rates {
  private Rates() {}

  /** Returns the keys for so many messages of one size in so many seconds. */
  public static Fields of(long messageBytes, long messages, double seconds) {
    long bytes = messages * messageBytes;
    return new Fields()
        .put(Key.MESSAGES, messages)
        .put(Key.BYTES, bytes)
        .put(Key.SECONDS, seconds)
        .put(Key.MESSAGES_PER_SECOND, (double) messages / seconds)
        .put(Key.BYTES_PER_SECOND, (double) bytes / seconds)
        .put(Key.GIGABITS_PER_SECOND, (double) bytes / seconds * 8 / 1e9);
  }
}
