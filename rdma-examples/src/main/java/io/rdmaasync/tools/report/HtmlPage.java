package io.rdmaasync.tools.report;

import io.rdmaasync.tools.cli.TextFormat;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The HTML report: one page that runs no script and loads nothing. */
final class HtmlPage {
  private static final String HEAD =
      """
      <!DOCTYPE html>
      <html lang="en"><head><meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
      """;

  private final StringBuilder out = new StringBuilder(HEAD);

  /** A series is known by its name, and looks the same in every plot of the page. */
  private final Map<String, Integer> seriesStyles = new HashMap<>();

  private HtmlPage() {}

  static String of(
      String command,
      Fields settings,
      Fields machine,
      List<Fields> results,
      List<Section> sections) {
    var page = new HtmlPage();
    page.element("title", command + " report");
    page.out.append("<style>").append(styleSheet()).append("</style></head><body><main>\n");
    page.heading(command, results);
    page.sections(sections);
    page.out.append("<div class=\"pair\">");
    page.facts("Settings", settings);
    page.facts("Machine", machine);
    return page.out.append("</div></main></body></html>\n").toString();
  }

  static String escape(String text) {
    return TextFormat.oneLine(text)
        .replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("\"", "&quot;")
        .replace("'", "&#39;");
  }

  private void heading(String command, List<Fields> results) {
    Fields last = results.getLast();
    var line = new StringBuilder();
    for (String key : List.of("device", "path")) {
      if (last.has(key)) {
        line.append(key).append(' ').append(last.asMap().get(key)).append(" · ");
      }
    }

    out.append("<header>");
    element("h1", command);
    element("p", line + Origin.describe(last));
    out.append("</header>\n");
    results.stream()
        .filter(result -> result.has(Key.ERROR))
        .map(result -> result.text(Key.ERROR))
        .distinct()
        .limit(10)
        .forEach(
            error -> out.append("<p class=\"problem\">").append(escape(error)).append("</p>\n"));
  }

  private void sections(List<Section> sections) {
    boolean amongPlots = false;
    for (Section section : sections) {
      if (amongPlots != section instanceof Section.Plot) {
        amongPlots = !amongPlots;
        out.append(amongPlots ? "<div class=\"pair\">" : "</div>\n");
      }
      switch (section) {
        case Section.Headline headline -> headline(headline);
        case Section.Rows rows -> table(rows);
        case Section.Facts list -> facts(list.title(), list.facts());
        case Section.Plot plot -> out.append(SvgPlot.of(plot, this::styleOf));
      }
    }
    out.append(amongPlots ? "</div>\n" : "");
  }

  private int styleOf(String series) {
    seriesStyles.putIfAbsent(series, seriesStyles.size());
    return seriesStyles.get(series);
  }

  private void headline(Section.Headline headline) {
    out.append("<div class=\"headline\">");
    for (var figure : headline.figures()) {
      out.append("<section>");
      element("h2", figure.name());
      element("strong", figure.value());
      element("span", figure.unit());
      out.append("</section>");
    }
    out.append("</div>\n");
  }

  private void table(Section.Rows rows) {
    out.append("<section>");
    element("h2", rows.title());
    out.append("<div class=\"scroll\" tabindex=\"0\"><table><thead><tr>");
    rows.table().columns().forEach(column -> element("th", column.title()));
    out.append("</tr></thead><tbody>\n");
    for (Fields row : rows.rows()) {
      out.append(row.has(Key.ERROR) ? "<tr class=\"bad\">" : "<tr>");
      rows.table().columns().forEach(column -> element("td", column.cell(row)));
      out.append("</tr>\n");
    }
    out.append("</tbody></table></div></section>\n");
  }

  private void facts(String title, Fields facts) {
    if (facts.asMap().isEmpty()) {
      return;
    }
    out.append("<section>");
    element("h2", title);
    out.append("<dl>");
    facts
        .asMap()
        .forEach(
            (name, value) -> {
              element("dt", name);
              element("dd", value.toString());
            });
    out.append("</dl></section>\n");
  }

  private void element(String tag, String text) {
    out.append('<').append(tag).append('>').append(escape(text));
    out.append("</").append(tag).append('>');
  }

  private static String styleSheet() {
    try (var in = Objects.requireNonNull(HtmlPage.class.getResourceAsStream("report.css"))) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
