package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.report.Fields;

/** Shows results on stdout as they come. */
interface ResultPrinter {
  void print(Fields result);

  /** Prints what follows the last result. */
  default void end() {}
}
