package io.rdmaasync.tools.measure;

import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Runs the measured code until the JIT has compiled it. Otherwise the first point of a sweep would
 * be measured in slower code than the later ones.
 *
 * <ol>
 *   <li>Run a pass of at most 200 ms. Passes are short because the JIT discards compiled code the
 *       first time that a pass begins or ends in it. With one long pass, that would happen during
 *       the measurement.
 *   <li>Once a second, read how long the JIT has spent compiling. It has settled when that is under
 *       5% of the last second.
 *   <li>Ask the other ends, and run another pass if any of them wants one. An end wants one until
 *       its JIT has settled or five seconds have passed, or else for the time that the user gave.
 * </ol>
 *
 * @param given the time that the user asked for, if any
 */
public record WarmUp(@Nullable Duration given) {
  private static final Duration LONGEST = Duration.ofSeconds(5);
  private static final Duration PASS = Duration.ofMillis(200);

  /** The messages or round trips of one or more passes, and the time that they took. */
  public record Totals(long iterations, long nanos) {
    /** No warm-up at all. */
    public static final Totals NOTHING = new Totals(0, 0);

    Totals plus(Totals more) {
      return new Totals(iterations + more.iterations, nanos + more.nanos);
    }
  }

  /**
   * The outcome of a whole warm-up.
   *
   * @param settled whether the JIT settled, or null if the warm-up was too short to tell
   * @param moves says whether the JIT, if it did not settle, could have moved a run's figure
   */
  public record Outcome(Totals done, @Nullable Boolean settled, Predicate<CostMeter.CpuUse> moves) {
    /** No warm-up at all. */
    public static final Outcome NONE = new Outcome(Totals.NOTHING, null, _ -> false);

    /** Returns this outcome, but settled if what the JIT had left to do did not touch the run. */
    public Outcome judgedBy(CostMeter.CpuUse run) {
      return Boolean.FALSE.equals(settled) ? new Outcome(done, !moves.test(run), moves) : this;
    }

    /** Adds {@code warmup_settled} to a result, or to a message for a peer. */
    public Fields addTo(Fields message) {
      return message.put(Key.WARMUP_SETTLED, settled);
    }

    /** Returns this outcome, but unsettled if any of the peers' messages says so. */
    public Outcome with(List<Fields> peers) {
      return peers.stream().anyMatch(WarmUp::endedUnsettled)
          ? new Outcome(done, false, moves)
          : this;
    }
  }

  /** Returns whether the JIT outlasted a result's warm-up, and could have moved its figures. */
  public static boolean endedUnsettled(Fields result) {
    return result.has(Key.WARMUP_SETTLED) && !result.flag(Key.WARMUP_SETTLED);
  }

  /** Runs one pass. */
  public interface Pass {
    /** Returns what it did. */
    Totals run(LoopLimit limit) throws InterruptedException, ExecutionException;
  }

  /** Makes all the ends run the same number of passes. */
  public interface Agreement {
    /** Returns whether any end wants another pass, given whether this one does. */
    boolean goOn(boolean wanted);
  }

  /** Runs passes, and returns their sum. */
  public Outcome run(Console console, Pass pass, Agreement ends)
      throws InterruptedException, ExecutionException {
    long start = System.nanoTime();
    try (var progress = console.progress().line()) {
      return run(
          pass,
          wanted -> {
            progress.update(
                () ->
                    "warming up, "
                        + TextFormat.decimal((System.nanoTime() - start) / 1e9, 1)
                        + " s");
            return ends.goOn(wanted);
          },
          new JitWatch(CostMeter::compilerMillis));
    }
  }

  Outcome run(Pass pass, Agreement ends, JitWatch jit)
      throws InterruptedException, ExecutionException {
    Totals done = Totals.NOTHING;
    long longest = (given == null ? LONGEST : given).toNanos();
    long start = System.nanoTime();
    for (long elapsed = 0; ; elapsed = System.nanoTime() - start) {
      boolean isSettled = jit.settled(elapsed, done);
      if (!ends.goOn(elapsed < longest && !(isSettled && given == null))) {
        return new Outcome(
            done, longest < JitWatch.WINDOW.toNanos() ? null : isSettled, jit::couldHaveMoved);
      }
      long nanos = Math.clamp(longest - elapsed, 0, PASS.toNanos());
      done = done.plus(pass.run(new LoopLimit(Long.MAX_VALUE, Duration.ofNanos(nanos))));
    }
  }

  @Override
  public String toString() {
    if (given == null) {
      return "up to " + Durations.format(LONGEST) + ", until the JIT has settled";
    }
    return given.isPositive() ? Durations.format(given) : "none";
  }
}
