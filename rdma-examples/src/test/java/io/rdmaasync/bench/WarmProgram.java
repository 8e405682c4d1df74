package io.rdmaasync.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * A program that stays up between its turns and is idle meanwhile, so that its JVM warms up only
 * once. It reads a turn's length as a line of nanoseconds, and answers with a line that holds its
 * rate and the milliseconds that its JIT has worked so far. It ends with its input.
 */
final class WarmProgram implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  /** The program's side of a turn. */
  interface Work {
    /** Works for about that long, and returns how much it did in a second. */
    double rate(Duration length) throws Exception;
  }

  private static final int MAX_WARM_UP_SECONDS = 40;

  /**
   * The JIT has settled once it has worked less than a tenth of the last seconds, and the rate has
   * stopped rising.
   */
  private static final int SETTLED_SECONDS = 3;

  private final Process process;
  private long compilingMillis;

  private WarmProgram(Process process) {
    this.process = process;
  }

  /**
   * Starts a program whose {@code main} calls {@link #serve}, and runs it until its JIT settles.
   */
  static WarmProgram start(ProcessBuilder program) {
    WarmProgram started;
    try {
      started = new WarmProgram(program.redirectError(ProcessBuilder.Redirect.INHERIT).start());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    started.warmUp();
    return started;
  }

  /** In turns, so that the JIT has also seen a turn end and begin. */
  private void warmUp() {
    var compiling = new ArrayList<Long>();
    var bestRates = new ArrayList<Double>(List.of(0.0));
    while (compiling.size() < MAX_WARM_UP_SECONDS) {
      bestRates.addFirst(Math.max(bestRates.getFirst(), turn(Duration.ofSeconds(1))));
      compiling.addFirst(compilingMillis);
      // The rate tells of a JIT in a second process, such as the program's server.
      if (compiling.size() > SETTLED_SECONDS
          && compilingMillis - compiling.get(SETTLED_SECONDS) < SETTLED_SECONDS * 1000 / 10
          && bestRates.getFirst() < 1.05 * bestRates.get(SETTLED_SECONDS)) {
        return;
      }
    }
  }

  /** Has the program work for that long, and returns its rate. */
  double turn(Duration length) {
    var answered = new CompletableFuture<Void>();
    answered
        .orTimeout(length.plus(PATIENCE).toSeconds(), TimeUnit.SECONDS)
        .exceptionally(
            _ -> {
              process.toHandle().destroyForcibly();
              return null;
            });
    try {
      process.outputWriter(UTF_8).append(length.toNanos() + "\n").flush();
      String answer = process.inputReader(UTF_8).readLine();
      if (answer == null) {
        throw new IllegalStateException("a measured program failed or hung; see its output above");
      }
      String[] figures = answer.split(" ", -1);
      compilingMillis = Long.parseLong(figures[1]);
      return Double.parseDouble(figures[0]);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      answered.complete(null);
    }
  }

  @Override
  public void close() {
    process.destroy();
    process.onExit().join();
  }

  /** In the program: takes turns until the input ends or one fails, and then ends the JVM. */
  static void serve(Work work) {
    var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    try {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        double rate = work.rate(Duration.ofNanos(Long.parseLong(line)));
        System.out.println(
            rate + " " + ManagementFactory.getCompilationMXBean().getTotalCompilationTime());
      }
    } catch (Exception e) {
      System.err.println("bench: " + e);
      System.exit(1);
    }
    System.exit(0);
  }
}
