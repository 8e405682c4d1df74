package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.report.Key;
import java.io.PrintWriter;
import java.util.Locale;

/** The values of perftest's {@code --output}, which prints one bare number for each result. */
enum FigureOnly {
  BANDWIDTH,
  MESSAGE_RATE,
  LATENCY;

  /**
   * Returns what prints the figure in perftest's unit: MiB/s or Gbit/s, millions a second, or µs.
   */
  ResultPrinter printer(PrintWriter out, boolean gigabits) {
    Key key =
        switch (this) {
          case BANDWIDTH -> Key.BYTES_PER_SECOND;
          case MESSAGE_RATE -> Key.MESSAGES_PER_SECOND;
          case LATENCY -> Key.MEAN_NS;
        };
    double unit =
        switch (this) {
          case BANDWIDTH -> gigabits ? 1e9 / 8 : 1 << 20;
          case MESSAGE_RATE -> 1e6;
          case LATENCY -> 1e3;
        };
    return result -> {
      if (!result.has(key)) {
        return;
      }
      double own = result.number(key) / unit;
      if (result.has(Key.TCP) && result.object(Key.TCP).has(key)) {
        double tcp = result.object(Key.TCP).number(key) / unit;
        out.println(String.format(Locale.ROOT, "%f %f %f", own, tcp, own / tcp));
      } else {
        out.println(String.format(Locale.ROOT, "%f", own));
      }
    };
  }
}
