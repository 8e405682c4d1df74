package io.rdmaasync.tools.measure;

import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Report;
import org.jspecify.annotations.Nullable;

/** Remembers missed thresholds until the end, so that neither a sweep nor the peer is cut short. */
public final class Thresholds {
  private @Nullable String first;
  private long misses;
  private @Nullable Console console;

  /**
   * Prints each miss at once instead, for a {@code --forever} server, which has no end to fail at.
   */
  public void reportAtOnce(Console console) {
    this.console = console;
  }

  /** Marks a result that has missed its threshold. */
  public void miss(Fields result, String how) {
    Report.mark(result, ToolException.missedThreshold(how));
    if (console != null) {
      console.note(how);
    } else if (misses++ == 0) {
      first = how;
    }
  }

  /** Throws if any was missed. */
  public void check() {
    if (first != null) {
      throw ToolException.missedThreshold(
          first + (misses > 1 ? "; " + (misses - 1) + " more missed it too" : ""));
    }
  }
}
