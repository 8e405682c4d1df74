package io.rdmaasync.tools.report;

import io.rdmaasync.tools.cli.TextFormat;
import java.util.function.Function;

/**
 * A column of a table, in the terminal or in the HTML report.
 *
 * @param title the heading, with the unit
 * @param width the least width in the terminal
 * @param key the key without which a row shows a dash here
 * @param format makes the cell from a row
 */
public record Column(String title, int width, String key, Function<Fields, String> format) {
  /** Shows any value as it is. */
  public static Column text(String title, int width, String key) {
    return new Column(title, width, key, row -> String.valueOf(row.asMap().get(key)));
  }

  /** Shows a whole number. */
  public static Column count(String title, int width, String key) {
    return new Column(title, width, key, row -> TextFormat.count(row.count(key)));
  }

  /** Shows a number divided by {@code unit}, to five significant digits. */
  public static Column number(String title, String key, double unit) {
    return new Column(title, 10, key, row -> TextFormat.number(row.number(key) / unit));
  }

  /** Returns the width in the terminal, which the title may raise. */
  int room() {
    return Math.max(width, title.length());
  }

  String cell(Fields row) {
    return row.has(key) ? TextFormat.oneLine(format.apply(row)) : "-";
  }
}
