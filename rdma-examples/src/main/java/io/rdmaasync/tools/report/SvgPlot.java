package io.rdmaasync.tools.report;

import static io.rdmaasync.tools.report.HtmlPage.escape;

import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.report.Section.Plot;
import io.rdmaasync.tools.report.Section.Point;
import io.rdmaasync.tools.report.Section.Series;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.DoubleStream;

/** Draws a {@link Plot} as inline SVG, styled by the page. */
final class SvgPlot {
  private static final int WIDTH = 640;
  private static final int HEIGHT = 340;
  private static final int LEFT = 68;
  private static final int RIGHT = WIDTH - 30;
  private static final int TOP = 12;
  private static final int BOTTOM = HEIGHT - 50;
  private static final int COLOURS = 8;
  private static final int MAX_SERIES = 3 * COLOURS;
  private static final int MAX_DOTS = 32;

  private final StringBuilder out = new StringBuilder();
  private final Plot plot;
  private final ToIntFunction<String> styles;
  private final AxisLayout xAxis;
  private final AxisLayout yAxis;

  private SvgPlot(Plot plot, List<Series> series, ToIntFunction<String> styles) {
    this.plot = plot;
    this.styles = styles;
    var points = series.stream().flatMap(line -> line.points().stream()).toList();
    xAxis = new AxisLayout(plot.x(), points.stream().mapToDouble(Point::x).summaryStatistics());
    var heights = points.stream().flatMapToDouble(p -> DoubleStream.of(p.low(), p.y(), p.high()));
    yAxis = new AxisLayout(plot.y(), heights.summaryStatistics());
  }

  /**
   * Returns a figure element, or nothing if there is nothing to draw. {@code styles} numbers the
   * series by name.
   */
  static String of(Plot plot, ToIntFunction<String> styles) {
    var series =
        plot.series().stream()
            .map(line -> new Series(line.name(), drawable(plot, line)))
            .filter(line -> !line.points().isEmpty())
            .toList();
    if (series.isEmpty()) {
      return "";
    }
    var shown = series.subList(0, Math.min(series.size(), MAX_SERIES));
    return new SvgPlot(plot, shown, styles).draw(shown, series.size() - shown.size());
  }

  private static List<Point> drawable(Plot plot, Series line) {
    return line.points().stream()
        .filter(
            point ->
                AxisLayout.shows(plot.x(), point.x())
                    && AxisLayout.shows(plot.y(), point.low())
                    && AxisLayout.shows(plot.y(), point.high()))
        .toList();
  }

  private String draw(List<Series> series, int leftOut) {
    String title = escape(plot.title());
    out.append("<figure><h2>%s</h2>".formatted(title));
    out.append(
        "<svg viewBox=\"0 0 %s %s\" role=\"img\" aria-label=\"%s\">\n"
            .formatted(WIDTH, HEIGHT, title));
    drawAxes();
    series.forEach(this::drawSeries);
    out.append("</svg>");
    if (series.size() > 1) {
      drawLegend(series, leftOut);
    }
    return out.append("</figure>\n").toString();
  }

  private void drawAxes() {
    for (double tick : yAxis.ticks()) {
      out.append("<path class=\"grid\" d=\"M%s %sH%s\"/>".formatted(LEFT, y(tick), RIGHT));
      label("y", LEFT - 8, y(tick), plot.y().format().apply(tick));
    }
    for (double tick : xAxis.ticks()) {
      out.append("<path class=\"grid\" d=\"M%s %sV%s\"/>".formatted(x(tick), TOP, BOTTOM));
      label("x", x(tick), BOTTOM + 20, plot.x().format().apply(tick));
    }
    label("x name", (LEFT + RIGHT) / 2.0, HEIGHT - 6, plot.x().label());
    out.append("<g transform=\"translate(14 %s) rotate(-90)\">".formatted((TOP + BOTTOM) / 2));
    label("x name", 0, 0, plot.y().label());
    out.append("</g>\n");
  }

  private void label(String style, double x, double y, String text) {
    out.append(
        "<text class=\"%s\" x=\"%s\" y=\"%s\">%s</text>".formatted(style, x, y, escape(text)));
  }

  private void drawSeries(Series line) {
    out.append("<g class=\"").append(style(line)).append("\"><polyline points=\"");
    line.points().forEach(p -> out.append(x(p.x())).append(',').append(y(p.y())).append(' '));
    out.append("\"/>");
    for (Point point : line.points()) {
      if (point.low() < point.high()) {
        out.append(
            "<path class=\"range\" d=\"M%s %sh8m-4 0V%sm-4 0h8\"/>"
                .formatted(x(point.x()) - 4, y(point.low()), y(point.high())));
      }
    }
    if (line.points().size() <= MAX_DOTS) {
      for (Point point : line.points()) {
        String hint =
            "%s: %s, %s %s"
                .formatted(
                    line.name(),
                    plot.x().format().apply(point.x()),
                    TextFormat.number(point.y()),
                    plot.y().label());
        if (point.low() < point.high()) {
          hint +=
              " (from %s to %s)"
                  .formatted(TextFormat.number(point.low()), TextFormat.number(point.high()));
        }
        out.append(
            "<circle cx=\"%s\" cy=\"%s\" r=\"3.5\"><title>%s</title></circle>"
                .formatted(x(point.x()), y(point.y()), escape(hint)));
      }
    }
    out.append("</g>\n");
  }

  private void drawLegend(List<Series> series, int leftOut) {
    out.append("<ul class=\"legend\">");
    for (Series line : series) {
      out.append("<li><i class=\"%s\"></i>%s</li>".formatted(style(line), escape(line.name())));
    }
    out.append(leftOut > 0 ? "<li>" + leftOut + " more are not drawn</li></ul>" : "</ul>");
  }

  private String style(Series line) {
    boolean tcp = line.name().endsWith(Series.OVER_TCP);
    int index = styles.applyAsInt(line.name().replace(Series.OVER_TCP, "")) % MAX_SERIES;
    return "colour" + index % COLOURS + " dash" + index / COLOURS + (tcp ? " tcp" : "");
  }

  private double x(double value) {
    return Math.rint(10 * (LEFT + xAxis.position(value) * (RIGHT - LEFT))) / 10;
  }

  private double y(double value) {
    return Math.rint(10 * (BOTTOM - yAxis.position(value) * (BOTTOM - TOP))) / 10;
  }
}
