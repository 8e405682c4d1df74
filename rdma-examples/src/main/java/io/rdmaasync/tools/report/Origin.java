package io.rdmaasync.tools.report;

import io.rdmaasync.tools.cli.TextFormat;
import java.util.StringJoiner;

/** Formats the line that says when and where a result was measured. */
public final class Origin {
  private Origin() {}

  /** Returns the time, the version, and each end's host and GID, as far as the result has them. */
  public static String describe(Fields result) {
    var line = new StringJoiner(" ");
    add(line, result, "time", "%s,");
    add(line, result, "version", "rdma-async %s");
    add(line, result, "host", "on %s");
    add(line, result, "gid", "(GID %s)");
    if (result.has(Key.PEER_HOST)) {
      add(line, result, "peer_host", "with %s");
      add(line, result, "peer_gid", "(GID %s)");
    }
    return TextFormat.oneLine(line.toString());
  }

  private static void add(StringJoiner line, Fields result, String key, String format) {
    if (result.has(key)) {
      line.add(format.replace("%s", result.text(key)));
    }
  }
}
