package io.rdmaasync.bench;

import io.rdmaasync.bench.Turns.Target;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.report.Fields;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.DoubleStream;

/** The library's own cost, through the real verbs provider, on a stand-in for a card. */
final class OwnCost {
  private static final String ON = "stand-in verbs";
  private static final String SECONDS = "0.5";

  private final Turns turns;
  private double mostHeap;

  private record Work(int workers, int depth, int batch, int queuePairs) {
    Work(int workers, int depth, int batch) {
      this(workers, depth, batch, 1);
    }

    List<String> command() {
      return Programs.java(WriteLoop.class, workers, depth, batch, SECONDS, queuePairs);
    }
  }

  private OwnCost(Turns turns) {
    this.turns = turns;
  }

  static List<Fields> rows(Turns turns) {
    var cost = new OwnCost(turns);
    var rows = new ArrayList<Fields>();
    rows.add(cost.writes("1 worker, 1 in flight", new Work(1, 1, 1), 0.9));
    rows.add(cost.writes("2 workers, one queue pair", new Work(2, 1, 1), 0.7));
    rows.add(cost.writes("2 workers, a queue pair each", new Work(2, 1, 1, 2), 0.85));
    rows.add(cost.writes("4 workers", new Work(4, 1, 1), 0.55));
    rows.add(cost.writes("128 workers", new Work(128, 1, 1), 0.7));
    rows.add(cost.writes("1 worker, 128 in flight", new Work(1, 128, 1), 0.55));
    rows.add(cost.againstNarrowVectors());
    rows.add(cost.besideABusyProcess());
    rows.add(cost.writes("batches of 32", new Work(1, 4, 32), 1.0));
    rows.add(
        cost.channel(
            "channel, 64 B round trip", "echo", "us", rate -> 1e6 / rate, Target.atMost(1.5)));
    rows.add(
        cost.channel(
            "channel, 64 B stream", "stream", "Mop/s", rate -> rate / 1e6, Target.atLeast(1)));
    rows.add(
        Turns.alone(
            Turns.row("heap, in the worst row", ON, "B/op"), cost.mostHeap, Target.atMost(96)));
    // Idle processes do not disturb one another.
    var idle =
        List.of(idle("standin0", ON, 10), idle("standin0", ON, 100), idle("soft", "soft, TCP", 10));
    idle.forEach(row -> rows.add(row.join()));
    return rows;
  }

  private static CompletableFuture<Fields> idle(String device, String on, int connections) {
    Fields row = Turns.row("idle, " + connections + " connections", on, "% core");
    var java = Programs.java(IdleProcess.class, device, connections);
    return Tasks.start("idle", () -> Turns.alone(row, onStandIn(java)[0], Target.atMost(1)));
  }

  private Fields besideABusyProcess() {
    Process busy;
    try {
      busy =
          new ProcessBuilder("timeout", "" + 20 * turns.pairs(), "sha256sum", "/dev/zero").start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    try {
      return writes("1 worker, beside a CPU-bound process", new Work(1, 1, 1), 0.8);
    } finally {
      busy.destroy();
      busy.onExit().join();
    }
  }

  /**
   * Shows whether the driver's code pays for the JIT's use of AVX-512. Other JVMs ignore the flag.
   */
  private Fields againstNarrowVectors() {
    var work = new Work(1, 128, 1);
    List<String> narrow = work.command();
    narrow.addAll(1, List.of("-XX:+IgnoreUnrecognizedVMOptions", "-XX:UseAVX=2"));
    return turns.compare(
        Turns.row("1 worker, 128 in flight, default flags", ON, "Mop/s"),
        () -> onStandIn(work.command())[0] / 1e6,
        "the same with -XX:UseAVX=2",
        () -> onStandIn(narrow)[0] / 1e6,
        Target.atLeast(0.9));
  }

  private Fields writes(String name, Work work, double target) {
    var heap = DoubleStream.builder();
    int inFlight = work.workers() * work.depth() * work.batch();
    var java = work.command();
    var c = List.of(Programs.STAND_IN.resolve("write_loop").toString(), "" + inFlight, SECONDS);
    // Workers that outnumber the cores can go no faster than the JDK switches between them.
    boolean takeTurns = work.workers() > Runtime.getRuntime().availableProcessors();
    var yields = Programs.java(YieldLoop.class, work.workers(), SECONDS);
    Fields row =
        turns.compare(
            Turns.row(name, ON, "Mop/s"),
            () -> {
              double[] figures = onStandIn(java);
              heap.add(figures[1]);
              return figures[0] / 1e6;
            },
            "C, " + inFlight + " in flight" + (takeTurns ? ", or bare yields" : ""),
            () ->
                Math.min(onStandIn(c)[0], takeTurns ? onStandIn(yields)[0] : Double.MAX_VALUE)
                    / 1e6,
            Target.atLeast(target));
    double heapBytes = Turns.median(heap.build().toArray());
    mostHeap = Math.max(mostHeap, heapBytes);
    return row.put("heap_bytes_per_operation", heapBytes);
  }

  private Fields channel(
      String name, String pattern, String unit, DoubleUnaryOperator inUnit, Target target) {
    var channel = Programs.java(MessageLoop.class, "channel", pattern, SECONDS);
    var raw = Programs.java(MessageLoop.class, "raw", pattern, SECONDS);
    return turns.compare(
        Turns.row(name, ON, unit),
        () -> inUnit.applyAsDouble(onStandIn(channel)[0]),
        "our raw sends",
        () -> inUnit.applyAsDouble(onStandIn(raw)[0]),
        target);
  }

  private static double[] onStandIn(List<String> command) {
    return Programs.figures(Programs.onStandIn(command));
  }
}
