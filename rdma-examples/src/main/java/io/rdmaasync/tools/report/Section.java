package io.rdmaasync.tools.report;

import java.util.List;
import java.util.function.DoubleFunction;

/** A part of the HTML page. All text is escaped when the page is written. */
public sealed interface Section {
  /** A few large figures at the top of the page. */
  record Headline(List<Figure> figures) implements Section {}

  /** A table. */
  record Rows(String title, Table table, List<Fields> rows) implements Section {}

  /** Named pieces of text, which may be long. */
  record Facts(String title, Fields facts) implements Section {}

  /** A line plot. One without points is left out. */
  record Plot(String title, Axis x, Axis y, List<Series> series) implements Section {}

  /** One figure of a {@link Headline}: {@code Throughput}, {@code 93.1}, {@code Gbit/s}. */
  record Figure(String name, String value, String unit) {}

  /** One line of a {@link Plot}. */
  record Series(String name, List<Point> points) {
    /** A name with this ending is drawn faint and dashed, in the colour of the name without it. */
    public static final String OVER_TCP = ", TCP";
  }

  /** One point of a {@link Series}, and the range of the runs that it is the median of. */
  record Point(double x, double y, double low, double high) {
    /** Creates a point that has no range. */
    public Point(double x, double y) {
      this(x, y, y, y);
    }
  }

  /** How values are spread along an axis. */
  enum Scale {
    /** Evenly, with zero in view. */
    LINEAR,
    /** By powers of two. */
    LOG2,
    /** By powers of ten. */
    LOG10,
    /** Percentiles from 0 to 100, with the same room for each further nine. */
    PERCENTILE
  }

  /** An axis of a {@link Plot}, and how its values are written. */
  record Axis(String label, Scale scale, DoubleFunction<String> format) {
    /** Returns an axis of plain numbers. */
    public static Axis of(String label, Scale scale) {
      return new Axis(label, scale, AxisLayout::plain);
    }

    /** Returns the axis of a setting that a sweep doubles. */
    public static Axis of(Key setting) {
      String label =
          switch (setting) {
            case MESSAGE_BYTES -> "message size";
            case QPS -> "queue pairs";
            default -> setting.title();
          };
      return new Axis(label, Scale.LOG2, setting::format);
    }
  }
}
