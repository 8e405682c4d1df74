package io.rdmaasync.tools.report;

import java.io.PrintWriter;
import java.util.List;
import java.util.function.Function;

/** Right-aligned columns, which can be printed a row at a time as a sweep goes on. */
public record Table(List<Column> columns) {
  private static final int GAP = 2;

  /** Returns the line of headings. */
  public String header() {
    return line(Column::title);
  }

  /** Returns the line for one row. */
  public String row(Fields row) {
    return line(column -> column.cell(row));
  }

  /** Prints headings and rows, with each column just wide enough. */
  public void print(PrintWriter out, List<Fields> rows) {
    var fitted = new Table(columns.stream().map(column -> fit(column, rows)).toList());
    out.println(fitted.header());
    rows.forEach(row -> out.println(fitted.row(row)));
  }

  /** Returns as many of the first columns as fit so many characters. */
  public Table within(int characters) {
    int count = 0;
    for (int used = -GAP; count < columns.size(); count++) {
      used += GAP + columns.get(count).room();
      if (used > characters) {
        break;
      }
    }
    return new Table(columns.subList(0, count));
  }

  private static Column fit(Column column, List<Fields> rows) {
    int width = rows.stream().mapToInt(row -> column.cell(row).length()).max().orElse(0);
    return new Column(column.title(), width, column.key(), column.format());
  }

  /** A cell that is too wide takes the spare room of those after it, so that they stay in line. */
  private String line(Function<Column, String> cells) {
    var line = new StringBuilder();
    int end = -GAP;
    for (Column column : columns) {
      String cell = cells.apply(column);
      int leastGap = end < 0 ? 0 : 1;
      end += GAP + column.room();
      line.repeat(' ', Math.max(leastGap, end - line.length() - cell.length())).append(cell);
    }
    return line.toString();
  }
}
