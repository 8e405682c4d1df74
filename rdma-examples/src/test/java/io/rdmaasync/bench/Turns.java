package io.rdmaasync.bench;

import io.rdmaasync.tools.report.Fields;
import java.util.Arrays;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;

/**
 * Measures two sides in turns. Rates on a shared machine drift from minute to minute, so only the
 * ratio within each pair counts, and the side that goes first alternates.
 *
 * @param rowFilter text that a row's work must hold for the row to be measured
 */
record Turns(int pairs, String rowFilter) {
  /** The least that a figure should be or, with {@code atMost}, the most. */
  record Target(double value, boolean atMost) {
    static Target atLeast(double value) {
      return new Target(value, false);
    }

    static Target atMost(double value) {
      return new Target(value, true);
    }

    Fields judge(double figure) {
      return new Fields()
          .put("target", value)
          .put("at_most", atMost)
          .put("met", atMost ? figure <= value : figure >= value);
    }
  }

  /** Says whether the row with this work was asked for. */
  boolean wants(String work) {
    return work.contains(rowFilter);
  }

  /** Returns a row's description, to which the figures are added. */
  static Fields row(String work, String on, String unit) {
    System.err.println("bench: " + work + " (" + on + ")");
    return new Fields().put("work", work).put("on", on).put("unit", unit);
  }

  /** Returns a row for a figure that has no peer. */
  static Fields alone(Fields row, double figure, Target target) {
    return row.put("ours", figure).putAll(target.judge(figure));
  }

  Fields compare(
      Fields row, DoubleSupplier ours, String peer, DoubleSupplier theirs, Target target) {
    double[] our = new double[pairs];
    double[] their = new double[pairs];
    for (int i = 0; i < pairs; i++) {
      if (i % 2 == 0) {
        our[i] = ours.getAsDouble();
        their[i] = theirs.getAsDouble();
      } else {
        their[i] = theirs.getAsDouble();
        our[i] = ours.getAsDouble();
      }
    }
    double[] ratios =
        IntStream.range(0, pairs).mapToDouble(i -> our[i] / their[i]).sorted().toArray();
    return row.put("peer", peer)
        .put("ours", median(our))
        .put("theirs", median(their))
        .put("pairs", pairs)
        .put("ratio", median(ratios))
        .put("min", ratios[0])
        .put("max", ratios[pairs - 1])
        .putAll(target.judge(median(ratios)));
  }

  static double median(double[] values) {
    double[] sorted = Arrays.stream(values).sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }
}
