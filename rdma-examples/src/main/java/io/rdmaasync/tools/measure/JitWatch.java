package io.rdmaasync.tools.measure;

import java.time.Duration;
import java.util.function.LongSupplier;

/** Follows the JIT through a warm-up, second by second, and judges what it did to the run after. */
final class JitWatch {
  /** The JIT's time is counted only when a compilation ends, so a shorter window could miss one. */
  static final Duration WINDOW = Duration.ofSeconds(1);

  /** The JIT has settled when it takes less than this share of a core. */
  private static final double QUIET = 0.05;

  /** Runs differ by about this share anyway, so a smaller effect is not worth a remark. */
  private static final double NOTICEABLE = 0.1;

  private final LongSupplier compilerMillis;
  private long windowStart;
  private long millisAtStart;
  private WarmUp.Totals doneAtStart = WarmUp.Totals.NOTHING;
  private double rate;
  private double compilingCores = 1;
  private boolean rising = true;

  JitWatch(LongSupplier compilerMillis) {
    this.compilerMillis = compilerMillis;
    millisAtStart = compilerMillis.getAsLong();
  }

  /** Takes the time and the work since the warm-up began, and returns whether the JIT settled. */
  boolean settled(long nanos, WarmUp.Totals done) {
    if (compilingCores >= QUIET && nanos - windowStart >= WINDOW.toNanos()) {
      long millis = compilerMillis.getAsLong();
      compilingCores = (double) (millis - millisAtStart) * 1e6 / (double) (nanos - windowStart);
      double rateBefore = rate;
      rate =
          (double) (done.iterations() - doneAtStart.iterations())
              / (double) Math.max(1, done.nanos() - doneAtStart.nanos());
      rising = rate > rateBefore * (1 + NOTICEABLE);
      windowStart = nanos;
      millisAtStart = millis;
      doneAtStart = done;
    }
    return compilingCores < QUIET;
  }

  /**
   * Returns whether the JIT could have moved a run's figure. It can in two ways: by taking CPU time
   * that the run wanted, or by replacing the run's code with faster code.
   */
  boolean couldHaveMoved(CostMeter.CpuUse run) {
    double compiling = run.nanos() < WINDOW.toNanos() ? compilingCores : run.compilingCores();
    boolean tookCpu = run.spareCores() < 1 && compiling >= NOTICEABLE * run.busyCores();
    return compiling >= NOTICEABLE && (tookCpu || rising);
  }
}
