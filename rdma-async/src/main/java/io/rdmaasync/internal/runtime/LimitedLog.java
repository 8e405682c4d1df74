package io.rdmaasync.internal.runtime;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.event.Level;

/**
 * Writes lines of one level, at most so many a minute. A thread of its own calls the logger, so
 * that a slow appender holds up no poller, timer or event loop.
 */
public final class LimitedLog {
  private static final long WINDOW_NANOS = Duration.ofMinutes(1).toNanos();
  private static final Executor WRITER = LibraryThreads.pool("rdma-log-", 1);

  private final SpinLock lock = new SpinLock();
  private final Logger log;
  private final Level level;
  private final int linesPerMinute;

  /** Bounds what piles up behind an appender that is stuck. */
  private final AtomicInteger unwritten = new AtomicInteger();

  private long windowStart;
  private int lines;
  private long leftOut;

  public LimitedLog(Logger log, Level level, int linesPerMinute) {
    this.log = log;
    this.level = level;
    this.linesPerMinute = linesPerMinute;
  }

  /** Waits until the lines that have been taken so far are written. */
  public static void flush() {
    CompletableFuture.runAsync(() -> {}, WRITER).join();
  }

  public boolean isEnabled() {
    return log.isEnabledForLevel(level);
  }

  /** Returns false if the line was left out. The next line that is written says how many were. */
  public boolean write(String line, @Nullable Throwable error) {
    return write(line, error, System.nanoTime());
  }

  boolean write(String line, @Nullable Throwable error, long now) {
    try (var _ = lock.hold()) {
      if (lines == 0 || now - windowStart >= WINDOW_NANOS) {
        windowStart = now;
        lines = 0;
      }
      if (lines == linesPerMinute || unwritten.get() >= linesPerMinute) {
        leftOut++;
        return false;
      }
      String text =
          line
              + (leftOut == 0 ? "" : " (" + leftOut + " such lines were left out before this one)")
              + (lines + 1 < linesPerMinute ? "" : " (for up to a minute, more are left out)");
      WRITER.execute(() -> append(text, error));
      unwritten.incrementAndGet();
      lines++;
      leftOut = 0;
      return true;
    }
  }

  private void append(String text, @Nullable Throwable error) {
    try {
      log.atLevel(level).setCause(error).log(text);
    } finally {
      unwritten.decrementAndGet();
    }
  }
}
