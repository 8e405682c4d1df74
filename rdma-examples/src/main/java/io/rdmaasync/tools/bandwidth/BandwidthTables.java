package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Origin;
import io.rdmaasync.tools.report.Table;
import io.rdmaasync.tools.sweep.Repeats;
import io.rdmaasync.tools.sweep.RowNotes;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Prints bandwidth results as tables. */
final class BandwidthTables {
  private static final List<Column> RATES =
      List.of(
          Column.count("messages", 11, "messages"),
          Column.count("bytes", 15, "bytes"),
          Column.number("seconds", "seconds", 1),
          Column.number("MiB/s", "bytes_per_second", 1 << 20),
          Column.number("Gbit/s", "gigabits_per_second", 1),
          Column.number("messages/s", "messages_per_second", 1));

  private BandwidthTables() {}

  /** Returns the table with a row for each result. */
  static Table sweep(boolean range, boolean speedUp) {
    var columns = new ArrayList<Column>();
    columns.add(Column.size("size", "message_bytes"));
    Stream.of("workers", "depth", "qps").forEach(key -> columns.add(Column.count(key, 0, key)));
    columns.addAll(RATES);
    columns.add(Column.decimal("CPU %", 0, "cpu_percent", 1, 0));
    if (range) {
      columns.add(Column.count("runs", 0, "runs"));
      columns.add(Repeats.column("range of Gbit/s", "gigabits_per_second", TextFormat::number));
    }
    if (speedUp) {
      columns.add(Column.decimal("speed-up", 0, "speedup", 1, 2));
    }
    return new Table(columns);
  }

  /** Prints one result in full. */
  static void print(PrintWriter out, Fields result) {
    out.println(heading(result));
    out.println(Origin.describe(result));
    out.printf(
        "%s on %s, depth %s, messages of %s%n%n",
        TextFormat.count(result.count(Key.WORKERS), "worker"),
        TextFormat.count(result.count(Key.QPS), "queue pair"),
        result.count(Key.DEPTH),
        Sizes.exact(result.count(Key.MESSAGE_BYTES)));
    breakdown(result).print(out, breakdownRows(result));
    out.println();
    if (result.has(Key.RANGE)) {
      out.printf(
          "This is the median of %s, which gave %s to %s Gbit/s%n",
          TextFormat.count(result.count(Key.RUNS), "run"),
          TextFormat.number(Repeats.min(result, "gigabits_per_second")),
          TextFormat.number(Repeats.max(result, "gigabits_per_second")));
    }
    out.println(
        "Warm-up: "
            + warmUp(result)
            + (WarmUp.endedUnsettled(result) ? ". " + RowNotes.UNSETTLED : ""));
    out.println("CPU: " + cpu(result));
    if (!result.text(Key.PROVIDER).equals("soft")) {
      String moved = CostMeter.movedCounters(result);
      out.println("Port errors and retries: " + (moved.isEmpty() ? "no counter moved" : moved));
    }
    if (!result.has(Key.PER_WORKER)) {
      out.println("The rates are those that the client reported");
    }
    if (result.flag(Key.VERIFIED)) {
      out.println("Verified: every byte is right, and no message was lost or doubled");
    }
  }

  /** Returns the table for {@link #breakdownRows}. */
  static Table breakdown(Fields result) {
    var columns = new ArrayList<Column>();
    for (String key : List.of("client", "direction")) {
      if (result.has("per_" + key)) {
        columns.add(Column.text(key, 0, key));
      }
    }
    columns.add(Column.text("worker", 0, "worker"));
    columns.addAll(RATES);
    return new Table(columns);
  }

  /** Returns each worker, each direction, each client, and the total. */
  static List<Fields> breakdownRows(Fields result) {
    var rows = new ArrayList<>(parts(result, "worker"));
    for (String key : List.of("direction", "client")) {
      parts(result, key).forEach(part -> rows.add(part.put(Key.WORKER, "all")));
    }
    rows.add(new Fields().putAll(result).put(Key.DIRECTION, null).put(Key.WORKER, "total"));
    return rows;
  }

  static List<Fields> parts(Fields result, String key) {
    return result.has("per_" + key) ? result.objects("per_" + key) : List.of();
  }

  static String heading(Fields result) {
    return "%s: %s, %s"
        .formatted(
            result.text(Key.COMMAND), ConnectionFields.where(result), result.text(Key.DIRECTION));
  }

  private static String warmUp(Fields result) {
    long messages = result.count(Key.WARMUP_MESSAGES);
    return messages == 0
        ? "none"
        : "%s in %s s, not counted above"
            .formatted(
                TextFormat.count(messages, "message"),
                TextFormat.decimal(result.number(Key.WARMUP_SECONDS), 2));
  }

  private static String cpu(Fields result) {
    String mine = TextFormat.decimal(result.number(Key.CPU_PERCENT), 0) + "% of one core";
    if (result.has(Key.PEER_CPU_PERCENT)) {
      return mine
          + " here, "
          + TextFormat.decimal(result.number(Key.PEER_CPU_PERCENT), 0)
          + "% at the peer";
    }
    return mine + (result.text(Key.ROLE).equals("both") ? " for both ends" : "");
  }
}
