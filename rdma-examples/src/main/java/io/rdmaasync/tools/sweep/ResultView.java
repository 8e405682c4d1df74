package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.report.Fields;
import java.io.PrintWriter;
import java.util.List;

/** How one kind of measurement ranks its runs and shows them to people. */
public interface ResultView {
  /** Returns the keys whose range a repeated point gives. The first picks the median run. */
  List<String> rangeKeys();

  /** Returns whether a higher value of the first of those keys is a better one. */
  boolean higherIsBetter();

  /** Compares a new result with the earlier ones, and may add keys to any of them. */
  default void compare(Fields result, List<Fields> earlier) {}

  /** Prints a result, and the heading before the first. */
  void print(PrintWriter out, Fields result, boolean first);
}
