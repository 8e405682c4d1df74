package io.rdmaasync.tools.load;

import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.Rates;
import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Section;
import io.rdmaasync.tools.report.Section.Axis;
import io.rdmaasync.tools.report.Section.Figure;
import io.rdmaasync.tools.report.Section.Scale;
import io.rdmaasync.tools.report.Table;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** The result of {@code load}: its totals, its lines for people, and its page. */
final class LoadResults {
  private LoadResults() {}

  static Fields total(List<Fields> directions, long size) {
    long messages = directions.stream().mapToLong(one -> one.count(Key.MESSAGES)).sum();
    double seconds =
        directions.stream().mapToDouble(one -> one.number(Key.SECONDS)).max().orElse(0);
    return new Fields()
        .put("passed", directions.stream().allMatch(one -> one.flag("passed")))
        .put(Key.MESSAGE_BYTES, size)
        .putAll(Rates.of(size, messages, seconds))
        .put(Key.PER_DIRECTION, directions);
  }

  /** Names the {@code source} or the {@code target} of a direction. */
  static String name(Fields direction, String end) {
    String host = direction.has(end + "_host") ? direction.text(end + "_host") + " " : "";
    return TextFormat.oneLine(
        host + direction.text(end + "_device") + " port " + direction.count(end + "_port"));
  }

  static String name(Fields direction) {
    return name(direction, "source") + " -> " + name(direction, "target");
  }

  /** Prints the lines of ibv_generate_infiniband_test_load, which scripts may be reading. */
  static void print(PrintWriter out, Fields direction) {
    String type = TextFormat.oneLine(direction.text("gid_type")).replace("RoCE v", "RoCE V");
    String port = name(direction, "source") + " type " + type;
    out.println(name(direction, "target") + " rx_buffer compare : " + verdict(direction));
    out.println(name(direction) + " RDMA write transmitted " + amount(direction, "bytes"));
    if (direction.has("port_transmitted_bytes")) {
      out.println(port + " transmitted " + amount(direction, "port_transmitted_bytes"));
      out.println(port + " received " + amount(direction, "port_received_bytes"));
    } else {
      out.println(port + " has no byte counters");
    }
    String trouble = TextFormat.oneLine(CostMeter.movedCounters(direction));
    if (!trouble.isEmpty()) {
      out.println(name(direction, "source") + " error and retry counters: " + trouble);
    }
  }

  /**
   * Formats bytes, seconds and rate. A slow or short run gets more decimals, so that the three
   * agree.
   */
  private static String amount(Fields direction, String key) {
    long bytes = direction.integer(key, Long.MIN_VALUE, Long.MAX_VALUE);
    double seconds = direction.number(Key.SECONDS);
    return "%s bytes in %s seconds, %s Mbytes/sec"
        .formatted(bytes, decimal(seconds, 6), decimal((double) bytes / seconds / 1e6, 1));
  }

  private static String decimal(double value, int leastDecimals) {
    var exact = BigDecimal.valueOf(value);
    int decimals = Math.clamp(4 - exact.precision() + exact.scale(), leastDecimals, 12);
    return String.format(Locale.ROOT, "%." + (value == 0 ? leastDecimals : decimals) + "f", value);
  }

  private static String verdict(Fields result) {
    return result.flag("passed") ? "PASS" : "FAIL";
  }

  static List<Section> sections(List<Fields> results) {
    Fields result = results.getLast();
    List<Fields> directions = result.objects(Key.PER_DIRECTION);
    var table =
        new Table(
            List.of(
                new Column("direction", 0, "bytes", LoadResults::name),
                Column.text("type", 0, "gid_type"),
                new Column("compare", 0, "passed", LoadResults::verdict),
                Column.count("writes", 0, "messages"),
                Column.count("checked", 0, "checked_messages"),
                Column.count("corrupt", 0, "corrupt_messages"),
                Key.BYTES.column(),
                Key.SECONDS.column(),
                Column.number("Mbytes/sec", "bytes_per_second", 1e6),
                Key.GIGABITS_PER_SECOND.column()));
    var lines = new ArrayList<Section.Series>();
    for (Fields direction : directions) {
      lines.add(
          new Section.Series(
              (lines.size() + 1) + ": " + name(direction),
              direction.objects(Key.TIMELINE.id(), WriteStatistics.MAX_POINTS).stream()
                  .map(
                      p ->
                          new Section.Point(
                              p.number(Key.SECONDS), p.number(Key.BYTES_PER_SECOND) / 1e6))
                  .toList()));
    }
    return List.of(
        new Section.Headline(
            List.of(
                new Figure("Compare", verdict(result), ""),
                new Figure(
                    "All directions",
                    TextFormat.number(result.number(Key.BYTES_PER_SECOND) / 1e6),
                    "Mbytes/sec"),
                new Figure("Time", TextFormat.number(result.number(Key.SECONDS)), "s"),
                new Figure(
                    "CPU", TextFormat.decimal(result.number(Key.CPU_PERCENT), 0), "% of a core"))),
        new Section.Rows("Directions", table, directions),
        new Section.Plot(
            "Throughput over time",
            Axis.of("seconds", Scale.LINEAR),
            Axis.of("Mbytes/sec", Scale.LINEAR),
            lines));
  }
}
