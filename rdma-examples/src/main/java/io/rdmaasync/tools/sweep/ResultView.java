package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import java.io.PrintWriter;
import java.util.List;

/** How one kind of measurement ranks its runs, and what it shows of them. */
public interface ResultView {
  /** Returns the keys whose range a repeated point gives. The first is the main figure. */
  List<Key> rangeKeys();

  /** Returns the figure that picks the median run, and comes first in a table. */
  default Key main() {
    return rangeKeys().getFirst();
  }

  /** Returns the words that follow the main figure in a sentence. */
  default String unit() {
    return main().title();
  }

  /** Returns whether a higher main figure is a better one. */
  boolean higherIsBetter();

  /** Compares a new result with the earlier ones, and may add keys to any of them. */
  default void compare(Fields result, List<Fields> earlier) {}

  /** Returns the columns after the main figure's. The last are left out where room is short. */
  List<Column> columns();

  /** Says what the figures are, after the command and its device. */
  String subject(Fields result);

  /** Prints the figures of a run that has a single point. */
  void printAlone(PrintWriter out, Fields result);
}
