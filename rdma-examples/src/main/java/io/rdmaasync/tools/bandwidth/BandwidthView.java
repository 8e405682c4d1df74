package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Table;
import io.rdmaasync.tools.sweep.ResultView;
import io.rdmaasync.tools.sweep.RowNotes;
import java.io.PrintWriter;
import java.util.List;

/** Bandwidth results in the terminal, and each one's speed-up over one worker. */
record BandwidthView(BandwidthFlags flags) implements ResultView {
  @Override
  public List<String> rangeKeys() {
    return List.of("gigabits_per_second", "messages_per_second");
  }

  @Override
  public boolean higherIsBetter() {
    return true;
  }

  @Override
  public void compare(Fields result, List<Fields> earlier) {
    if (flags.comparesWorkers()) {
      addSpeedUp(result, result);
      for (Fields other : earlier) {
        addSpeedUp(result, other);
        addSpeedUp(other, result);
      }
    }
  }

  private static void addSpeedUp(Fields result, Fields base) {
    if (base.count(Key.WORKERS) == 1
        && base.count(Key.MESSAGE_BYTES) == result.count(Key.MESSAGE_BYTES)
        && base.count(Key.DEPTH) == result.count(Key.DEPTH)) {
      result.put(
          Key.SPEEDUP,
          result.number(Key.GIGABITS_PER_SECOND) / base.number(Key.GIGABITS_PER_SECOND));
    }
  }

  @Override
  public void print(PrintWriter out, Fields result, boolean first) {
    if (!flags.isSweep()) {
      BandwidthTables.print(out, result);
      return;
    }
    Table table = BandwidthTables.sweep(flags.repeat() > 1, flags.comparesWorkers());
    if (first) {
      out.println(
          BandwidthTables.heading(result) + (result.flag(Key.VERIFIED) ? ", verified" : ""));
      RowNotes.printMethod(out, result, flags);
      out.println(table.header());
    }
    out.println(table.row(result) + RowNotes.after(result));
    for (String key : List.of("client", "direction")) {
      for (Fields part : BandwidthTables.parts(result, key)) {
        out.println(table.row(part) + "  " + part.text(key));
      }
    }
  }
}
