package io.rdmaasync.bench;

import io.rdmaasync.Device;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.report.Column;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Json;
import io.rdmaasync.tools.report.Table;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;

/**
 * What {@code bin/bench} runs. Arguments: the parts, with commas between; the number of pairs; the
 * format; and perhaps text that picks rows.
 */
public final class Bench {
  /** The text that picks the rows on real verbs. */
  static final String ON_VERBS = "verbs";

  private static final Map<String, Function<Turns, List<Fields>>> VERBS_ROWS =
      Map.of("verbs", RealVerbs::rows, "netty", NettyRows::onVerbs, "calls", CallRows::onVerbs);

  private static final Table TABLE =
      new Table(
          List.of(
              Column.text("work", 0, "work"),
              Column.text("on", 0, "on"),
              Column.text("peer", 0, "peer"),
              Column.number("ours", "ours", 1),
              Column.number("theirs", "theirs", 1),
              Column.text("unit", 0, "unit"),
              new Column("ratio (range)", 0, "ratio", Bench::ratio),
              new Column("target", 0, "target", Bench::target)));

  private Bench() {}

  public static void main(String[] args) {
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> ProcessHandle.current().descendants().forEach(ProcessHandle::destroy)));
    var turns = new Turns(Integer.parseInt(args[1]), args.length > 3 ? args[3] : "");
    var rows = new ArrayList<Fields>();
    try {
      List<String> parts = List.of(args[0].split(",", -1));
      for (String part : parts) {
        rows.addAll(withoutVerbs(part, turns));
      }
      rows.addAll(onVerbs(parts, turns));
    } catch (RuntimeException | AssertionError e) {
      System.err.println("bench: " + TextFormat.oneLine(String.valueOf(e.getMessage())));
      print(rows, args[2]);
      System.exit(1);
    }
    if (rows.isEmpty()) {
      System.err.println("bench: --row matches no row; docs/performance.md lists them");
      System.exit(2);
    }
    print(rows, args[2]);
  }

  private static List<Fields> withoutVerbs(String part, Turns turns) {
    return switch (part) {
      case "own" -> OwnCost.rows(turns);
      case "soft" -> SoftwareDevice.rows(turns);
      case "shm" -> SharedMemoryRows.rows(turns);
      case "netty" -> NettyRows.rows(turns);
      case "calls" -> CallRows.rows(turns);
      case "agent" -> AgentRows.rows(turns);
      case "verbs" -> List.of();
      default -> throw new IllegalArgumentException("there is no part named " + part);
    };
  }

  /** Measures the rows of all these parts that need real verbs, in one boot if it takes the lab. */
  private static List<Fields> onVerbs(List<String> parts, Turns turns) {
    List<String> wanted = parts.stream().filter(VERBS_ROWS::containsKey).toList();
    if (wanted.isEmpty() || !turns.wants(ON_VERBS)) {
      return List.of();
    }
    if (!Device.isAvailable()) {
      return Lab.rows(wanted, turns);
    }
    var all = new Turns(turns.pairs(), "");
    return wanted.stream().flatMap(part -> VERBS_ROWS.get(part).apply(all).stream()).toList();
  }

  private static void print(List<Fields> rows, String format) {
    var out = new PrintWriter(System.out, true, StandardCharsets.UTF_8);
    if (format.equals("json")) {
      var all = new Fields().put("schema", 1).put("machine", Machine.describe()).put("rows", rows);
      out.println(Json.write(all.asMap()));
    } else {
      TABLE.print(out, rows);
    }
    out.flush();
  }

  private static String ratio(Fields row) {
    return String.format(
        Locale.ROOT, "%.2f (%.2f-%.2f)", row.number("ratio"), row.number("min"), row.number("max"));
  }

  private static String target(Fields row) {
    return (row.flag("at_most") ? "<= " : ">= ")
        + row.number("target")
        + (row.flag("met") ? " met" : " MISSED");
  }
}
