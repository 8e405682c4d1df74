package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.report.Origin;
import io.rdmaasync.tools.report.Table;
import java.io.PrintWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Prints results in the terminal as they come: a single one in full, or a row for each. */
final class TextResults implements ResultPrinter {
  private static final int WIDTH = 100;
  private static final String MARK = " *";
  private static final String UNSETTLED = "JIT not settled: give a longer --warmup";

  private final PrintWriter out;
  private final ResultView view;
  private final MeasuringFlags flags;
  private final List<Key> swept;
  private @Nullable Table table;
  private boolean marked;

  TextResults(PrintWriter out, ResultView view, MeasuringFlags flags, List<Fields> points) {
    this.out = out;
    this.view = view;
    this.flags = flags;
    swept = ResultTable.swept(points);
  }

  @Override
  public void print(Fields result) {
    if (!flags.isSweep() && !flags.endless()) {
      printHeading(result);
      out.println();
      view.printAlone(out, result);
      out.println();
      printNotes(result);
      return;
    }
    if (table == null) {
      table =
          ResultTable.of(flags.endless() ? List.of(Key.TIME) : swept, view, List.of(result))
              .within(WIDTH - MARK.length());
      printHeading(result);
      printMethod();
      out.println();
      out.println(table.header());
    }
    marked |= ResultTable.unsettled(result);
    out.println(table.row(result) + (ResultTable.unsettled(result) ? MARK : ""));
    printParts(result, Key.PER_CLIENT, Key.CLIENT);
    printParts(result, Key.PER_DIRECTION, Key.DIRECTION);
    if (!CostMeter.movedCounters(result).isEmpty()) {
      out.println("    " + CostMeter.movedCounters(result));
    }
  }

  @Override
  public void end() {
    if (marked) {
      out.println(MARK.strip() + " " + UNSETTLED);
    }
  }

  private void printHeading(Fields result) {
    out.printf(
        "%s: %s, %s%s%n",
        result.text(Key.COMMAND),
        ConnectionFields.where(result),
        view.subject(result),
        result.flag(Key.VERIFIED) ? ", verified" : "");
    out.println(Origin.describe(result));
    String constant = ResultTable.nameWithout(result, swept);
    if (!constant.isEmpty()) {
      out.println((flags.isSweep() ? "In every row: " : "Messages of ") + constant);
    }
  }

  private void printMethod() {
    if (flags.endless()) {
      out.printf("Each row is %s of one run, which Ctrl-C ends.%n", flags.length());
      return;
    }
    out.println("Warm-up before each run: " + flags.warmUp());
    if (flags.comparesTcp()) {
      out.println("Plain TCP sockets ran after each run. The ratio is our figure over theirs.");
    }
    out.println(
        flags.repeat() > 1
            ? "Each row is the median of %s runs, taken in turn with the other rows'."
                .formatted(flags.repeat())
            : "Each row is one run. Runs vary: --repeat 5 shows by how much.");
  }

  private void printParts(Fields result, Key list, Key name) {
    for (Fields part : result.has(list) ? result.objects(list) : List.<Fields>of()) {
      out.printf("    %s: %s %s%n", part.text(name), view.main().of(part), view.main().title());
    }
  }

  private void printNotes(Fields result) {
    if (result.has(Key.RANGE)) {
      out.printf(
          "This is the median of %s, which gave %s %s%n",
          TextFormat.count(result.count(Key.RUNS), "run"),
          Repeats.range(result, view.main()),
          view.unit());
    }
    if (result.has(Key.TCP_RATIO)) {
      printTcp(result, result.object(Key.TCP));
    }
    out.println(
        "Warm-up: " + warmUp(result) + (ResultTable.unsettled(result) ? ". " + UNSETTLED : ""));
    out.println("CPU: " + cpu(result, result));
    if (!result.text(Key.PROVIDER).equals("soft")) {
      String moved = CostMeter.movedCounters(result);
      out.println("Port errors and retries: " + (moved.isEmpty() ? "no counter moved" : moved));
    }
    if (result.flag(Key.VERIFIED)) {
      out.println("Verified: every byte is right, and no message was lost or doubled");
    }
  }

  private void printTcp(Fields result, Fields tcp) {
    Key main = view.main();
    out.printf(
        "TCP sockets: %s %s%s, CPU %s%n",
        main.of(tcp),
        view.unit(),
        tcp.has(Key.RANGE) ? " (" + Repeats.range(tcp, main) + ")" : "",
        cpu(tcp, result));
    out.printf(
        "Ratio: %s %s is %s times TCP's%n", main.of(result), view.unit(), Key.TCP_RATIO.of(result));
  }

  private static String warmUp(Fields result) {
    boolean rounds = result.has(Key.WARMUP_SAMPLES);
    long count = result.count(rounds ? Key.WARMUP_SAMPLES : Key.WARMUP_MESSAGES);
    return count == 0
        ? "none"
        : "%s in %s s, not counted above"
            .formatted(
                TextFormat.count(count, rounds ? "round" : "message"),
                TextFormat.decimal(result.number(Key.WARMUP_SECONDS), 2));
  }

  private static String cpu(Fields figures, Fields result) {
    String mine = Key.CPU_PERCENT.of(figures) + "% of one core";
    if (figures.has(Key.PEER_CPU_PERCENT)) {
      return mine
          + " here, "
          + Key.CPU_PERCENT.format(figures.number(Key.PEER_CPU_PERCENT))
          + "% at the peer";
    }
    return mine + (result.text(Key.ROLE).equals("both") ? " for both ends" : "");
  }
}
