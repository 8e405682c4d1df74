package io.rdmaasync.tools.measure;

import io.rdmaasync.tools.report.Fields;

/** Works out a result's rates from one count and one time, so that they agree with each other. */
public final class Rates {
  private Rates() {}

  /** Returns the keys for so many messages of one size in so many seconds. */
  public static Fields of(long messageBytes, long messages, double seconds) {
    long bytes = messages * messageBytes;
    return new Fields()
        .put("messages", messages)
        .put("bytes", bytes)
        .put("seconds", seconds)
        .put("messages_per_second", (double) messages / seconds)
        .put("bytes_per_second", (double) bytes / seconds)
        .put("gigabits_per_second", (double) bytes / seconds * 8 / 1e9);
  }
}
