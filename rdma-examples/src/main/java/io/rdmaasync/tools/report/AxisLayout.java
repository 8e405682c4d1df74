package io.rdmaasync.tools.report;

import io.rdmaasync.tools.report.Section.Axis;
import io.rdmaasync.tools.report.Section.Scale;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;

/** An axis fitted to its data: where a value lies, and which values get a tick. */
final class AxisLayout {
  private static final int MAX_TICKS = 9;

  private final Scale scale;
  private final double low;
  private final double high;
  private final double step;

  AxisLayout(Axis axis, DoubleSummaryStatistics values) {
    scale = axis.scale();
    boolean fromZero = scale == Scale.LINEAR || scale == Scale.PERCENTILE;
    double least = fromZero ? Math.min(0, scaled(values.getMin())) : scaled(values.getMin());
    double most = fromZero ? Math.max(0, scaled(values.getMax())) : scaled(values.getMax());
    if (scale == Scale.LINEAR) {
      step = roundStep((most - least) / 6);
      low = Math.floor(least / step) * step;
      high = Math.max(low + step, Math.ceil(most / step - 1e-9) * step);
    } else {
      low = Math.floor(least + 1e-9);
      high = Math.max(low + 1, Math.ceil(most - 1e-9));
      step = Math.ceil((high - low) / (MAX_TICKS - 1));
    }
  }

  /** Returns whether the scale has a place for the value. */
  static boolean shows(Axis axis, double value) {
    return Double.isFinite(value)
        && switch (axis.scale()) {
          case LINEAR -> true;
          case LOG2, LOG10 -> value > 0;
          case PERCENTILE -> value >= 0 && value < 100;
        };
  }

  static String plain(double value) {
    return new BigDecimal(value, new MathContext(7)).stripTrailingZeros().toPlainString();
  }

  /** Returns where the value lies, from 0 to 1. */
  double position(double value) {
    return (scaled(value) - low) / (high - low);
  }

  List<Double> ticks() {
    var ticks = new ArrayList<Double>();
    for (int i = 0; low + i * step <= high + step / 1e6; i++) {
      double at = low + i * step;
      ticks.add(
          switch (scale) {
            case LINEAR -> Math.abs(at) < step / 1e6 ? 0 : at;
            case LOG2 -> Math.pow(2, at);
            case LOG10 -> Math.pow(10, at);
            case PERCENTILE -> 100 - Math.pow(10, 2 - at);
          });
      if (scale == Scale.PERCENTILE && i == 0) {
        ticks.add(50.0);
      } else if (scale == Scale.LOG10 && high - low <= 3 && at < high) {
        ticks.addAll(List.of(2 * Math.pow(10, at), 5 * Math.pow(10, at)));
      }
    }
    return ticks;
  }

  private double scaled(double value) {
    return switch (scale) {
      case LINEAR -> value;
      case LOG2 -> Math.log(value) / Math.log(2);
      case LOG10 -> Math.log10(value);
      case PERCENTILE -> 2 - Math.log10(100 - value);
    };
  }

  /** Rounds up to 1, 2 or 5 times a power of ten. */
  private static double roundStep(double rough) {
    if (rough <= 0) {
      return 1;
    }
    double power = Math.pow(10, Math.floor(Math.log10(rough)));
    double digit = rough / power;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
  }
}
