package io.rdmaasync.tools.load;

import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.CostMeter;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * What this host's writers and checkers did in a run.
 *
 * @param written each writer's results, with its port's counters
 * @param checked each checker's results
 * @param cost the CPU time and the GC pauses
 */
record LoadRun(List<Fields> written, List<Fields> checked, Fields cost) {
  /**
   * Runs them all until the time is up or a stop is requested, and waits for the writes in flight.
   */
  static LoadRun of(
      List<PatternWriter> writers,
      List<PatternChecker> checkers,
      LoadFlags flags,
      BooleanSupplier stopRequested,
      Console console) {
    var meters = writers.stream().map(writer -> CostMeter.start(writer.port().info())).toList();
    var trafficBefore = writers.stream().map(LoadRun::traffic).toList();
    long limit = flags.duration().map(Duration::toNanos).orElse(Long.MAX_VALUE);
    long start = System.nanoTime();
    BooleanSupplier over = () -> System.nanoTime() - start >= limit || stopRequested.getAsBoolean();

    var tasks = new ArrayList<CompletableFuture<Fields>>();
    writers.forEach(writer -> tasks.add(Tasks.start("writer", () -> writer.run(start, over))));
    checkers.forEach(end -> tasks.add(Tasks.start("checker", () -> end.run(flags.checkAtEnd()))));
    var all = Tasks.all(tasks);
    try (var progress = console.progress().line()) {
      // A timed-out copy() would leave a dependent on the future each time, and a run can last for
      // days. anyOf leaves none.
      while (CompletableFuture.anyOf(
                  all,
                  new CompletableFuture<>().completeOnTimeout(null, 100, TimeUnit.MILLISECONDS))
              .join()
          == null) {
        progress.update(() -> progress(writers, checkers, start, over.getAsBoolean()));
      }
    }

    List<Fields> summaries = all.join();
    for (int i = 0; i < writers.size(); i++) {
      Fields summary = summaries.get(i);
      var after = traffic(writers.get(i));
      trafficBefore
          .get(i)
          .flatMap(from -> after.map(to -> to.since(from)))
          .ifPresent(summary::putAll);
      summary.put(Key.PORT_COUNTERS, meters.get(i).read().object(Key.PORT_COUNTERS));
      writers.get(i).port().node().ifPresent(node -> summary.put("numa_node", node));
    }
    return new LoadRun(
        summaries.subList(0, writers.size()),
        summaries.subList(writers.size(), summaries.size()),
        meters.getFirst().read().put(Key.PORT_COUNTERS, null));
  }

  private static Optional<Sysfs.Traffic> traffic(PatternWriter writer) {
    return Sysfs.REAL.traffic(writer.port().info().name(), writer.port().info().port());
  }

  private static String progress(
      List<PatternWriter> writers, List<PatternChecker> checkers, long start, boolean draining) {
    double seconds = (double) (System.nanoTime() - start) / 1e9;
    double bytes = (double) writers.stream().mapToLong(PatternWriter::bytesSoFar).sum();
    return "%s s: %s written, %s Mbytes/sec, %s%s"
        .formatted(
            TextFormat.decimal(seconds, 0),
            Sizes.rounded(bytes),
            TextFormat.decimal(bytes / seconds / 1e6, 1),
            TextFormat.count(
                checkers.stream().mapToLong(PatternChecker::corruptSoFar).sum(), "corrupt write"),
            draining ? "; draining" : "");
  }
}
