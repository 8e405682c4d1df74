package io.rdmaasync.tools.cli;

import java.io.PrintWriter;
import java.time.Duration;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * Progress on stderr. A terminal gets one line that is redrawn. A log file gets a line after one
 * second, and then after twice as long each time, up to a line a minute.
 */
public final class Progress {
  private static final long REDRAW_NANOS = Duration.ofMillis(200).toNanos();
  private static final long FIRST_GAP_NANOS = Duration.ofSeconds(1).toNanos();
  private static final long LONGEST_GAP_NANOS = Duration.ofMinutes(1).toNanos();

  /** Some work that shows its progress. Closing it wipes the line from a terminal. */
  public final class Line implements AutoCloseable {
    private Line() {}

    /** Shows the text, if it is time to. Call it as often as you like. */
    public void update(Supplier<String> text) {
      show(text);
    }

    @Override
    public void close() {
      if (drawn) {
        redraw("");
        drawn = false;
      }
    }
  }

  private final PrintWriter err;
  private final boolean interactive;
  private final LongSupplier clock;
  private boolean quiet;
  private String stage = "";
  private boolean started;
  private long lastNanos;
  private long gapNanos;
  private boolean drawn;

  Progress(PrintWriter err, boolean interactive, LongSupplier clock) {
    this.err = err;
    this.interactive = interactive;
    this.clock = clock;
  }

  /** Shows nothing from now on. */
  public void turnOff() {
    quiet = true;
  }

  /** Prints what a run is about to do, and resets the gap between lines to one second. */
  public void begin(String text) {
    started = false;
    if (!quiet) {
      err.println(TextFormat.oneLine(text));
    }
  }

  /** Sets what each line starts with, such as {@code point 3 of 8}. It may be empty. */
  public void stage(String text) {
    stage = text.isEmpty() ? "" : text + ": ";
  }

  /** Opens the line for one piece of work. */
  public Line line() {
    return new Line();
  }

  private void show(Supplier<String> text) {
    long now = clock.getAsLong();
    if (!started) {
      started = true;
      lastNanos = now;
      gapNanos = interactive ? REDRAW_NANOS : FIRST_GAP_NANOS;
    }
    if (quiet || now - lastNanos < gapNanos) {
      return;
    }
    lastNanos = now;
    String line = TextFormat.oneLine(stage + text.get());
    if (interactive) {
      redraw(line);
      drawn = true;
    } else {
      err.println(line);
      gapNanos = Math.min(2 * gapNanos, LONGEST_GAP_NANOS);
    }
  }

  private void redraw(String line) {
    err.print("\r\033[K" + line);
    err.flush();
  }
}
