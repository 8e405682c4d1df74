package io.rdmaasync.tools.measure;

import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.peer.Session;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.function.LongPredicate;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The warm-up. By default it goes on while the JIT is at work, or the first point of a sweep, and
 * any run alone, would be measured in slower code than the later points.
 *
 * <p>It is made of short passes: compiled code that has never seen a pass begin or end is thrown
 * away when one does, and would be compiled again during the measurement.
 *
 * @param given the time that the user asked for, if any
 */
public record WarmUp(@Nullable Duration given) {
  /** The help for {@code --warmup}. */
  public static final String HELP =
      "How long to warm up; 0 for none. Default: 1, and up to 5 while the JIT is compiling.";

  private static final Duration LONGEST = Duration.ofSeconds(5);
  private static final Duration PASS = Duration.ofMillis(200);

  /** Long, because a compilation is counted only when it ends. */
  private static final Duration WINDOW = Duration.ofSeconds(1);

  private static final double QUIET_SHARE = 0.05;

  /** How many messages or rounds there were, in how long. */
  public record Done(long turns, long nanos) {
    /** No warm-up at all. */
    public static final Done NOTHING = new Done(0, 0);

    Done plus(Done more) {
      return new Done(turns + more.turns, nanos + more.nanos);
    }
  }

  /** Runs one pass. */
  public interface Pass {
    /** Returns what it did. */
    Done run(Limit limit) throws InterruptedException, ExecutionException;
  }

  /** Keeps the ends in step. */
  interface Agreement {
    /** Returns whether any end wants another pass, given whether this one does. */
    boolean goOn(boolean wanted);
  }

  /** Runs passes of at most {@code count} turns each, and returns their sum. */
  public Done run(Session session, long count, Pass pass)
      throws InterruptedException, ExecutionException {
    long start = System.nanoTime();
    try (var progress = new Progress(session.console())) {
      return run(
          count,
          pass,
          wanted -> {
            progress.update(
                () -> "warming up, " + Text.decimal((System.nanoTime() - start) / 1e9, 1) + " s");
            return session.agreeToGoOn(wanted);
          });
    }
  }

  Done run(long count, Pass pass, Agreement ends) throws InterruptedException, ExecutionException {
    Done done = Done.NOTHING;
    Duration longest = given == null ? LONGEST : given;
    LongPredicate settled = given == null ? settled(WarmUp::compilerMillis) : _ -> false;
    long start = System.nanoTime();
    for (long elapsed = 0;
        ends.goOn(elapsed < longest.toNanos() && !settled.test(elapsed));
        elapsed = System.nanoTime() - start) {
      long nanos = Math.clamp(longest.toNanos() - elapsed, 0, PASS.toNanos());
      done = done.plus(pass.run(new Limit(count, Duration.ofNanos(nanos))));
    }
    return done;
  }

  /**
   * Returns a test, of the nanoseconds so far, for whether a whole window has passed with next to
   * no compiling.
   */
  static LongPredicate settled(LongSupplier compilerMillis) {
    return new LongPredicate() {
      private long windowStart;
      private long millisAtStart = compilerMillis.getAsLong();
      private boolean quiet;

      @Override
      public boolean test(long nanos) {
        if (!quiet && nanos - windowStart >= WINDOW.toNanos()) {
          long millis = compilerMillis.getAsLong();
          quiet =
              (double) (millis - millisAtStart) * 1e6
                  < QUIET_SHARE * (double) (nanos - windowStart);
          windowStart = nanos;
          millisAtStart = millis;
        }
        return quiet;
      }
    };
  }

  private static long compilerMillis() {
    CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
    return compiler != null && compiler.isCompilationTimeMonitoringSupported()
        ? compiler.getTotalCompilationTime()
        : 0;
  }

  @Override
  public String toString() {
    if (given == null) {
      return "up to " + Durations.format(LONGEST) + ", until the JIT has settled";
    }
    return given.isPositive() ? Durations.format(given) : "none";
  }
}
