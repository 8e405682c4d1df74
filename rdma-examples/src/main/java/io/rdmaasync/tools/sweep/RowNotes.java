package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Origin;
import io.rdmaasync.tools.report.Table;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;

/** The notes around a table of results: how it was measured, and which rows are doubtful. */
public final class RowNotes {
  /** The note on a result whose figures the JIT could have moved. */
  public static final String UNSETTLED = "JIT not settled: give a longer --warmup";

  private RowNotes() {}

  /** Prints when and how the rows are made, and then an empty line. */
  public static void printMethod(PrintWriter out, Fields first, MeasuringFlags flags) {
    out.println(Origin.describe(first));
    out.println("Warm-up before each run: " + flags.warmUp());
    if (flags.repeat() > 1) {
      out.printf(
          "Each row is the median of %s runs, taken in turn with the other rows'.%n",
          flags.repeat());
    } else if (flags.isSweep()) {
      out.println("Each row is one run. Runs vary: --repeat 5 shows by how much.");
    }
    out.println();
  }

  /** Returns what follows a row in the terminal: what makes its figures doubtful, if anything. */
  public static String after(Fields result) {
    String moved = CostMeter.movedCounters(result);
    return (WarmUp.endedUnsettled(result) ? "  " + UNSETTLED : "")
        + (moved.isEmpty() ? "" : "  " + moved);
  }

  /**
   * Returns the table for the HTML page, with a column on the JIT if it could have moved any row.
   */
  public static Table withJit(Table table, List<Fields> results) {
    var columns = new ArrayList<>(table.columns());
    if (results.stream().anyMatch(WarmUp::endedUnsettled)) {
      columns.add(
          new Column(
              "JIT",
              0,
              "warmup_settled",
              row -> WarmUp.endedUnsettled(row) ? "not settled" : "settled"));
    }
    return new Table(columns);
  }
}
