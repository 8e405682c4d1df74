package io.rdmaasync.internal.engine;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.LibraryThreads;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ScheduledFuture;

/** Breaks a queue pair whose send side has work but has made no progress for too long. */
final class StallWatch implements Runnable {
  private static final int CHECKS = 4;

  private final QueuePairCore core;
  private final Duration timeout;
  private long freed = -1;
  private int checksStalled;

  private StallWatch(QueuePairCore core, Duration timeout) {
    this.core = core;
    this.timeout = timeout;
  }

  static void start(QueuePairCore core, Duration timeout) {
    Duration pause = Collections.max(List.of(timeout.dividedBy(CHECKS), Duration.ofMillis(1)));
    ScheduledFuture<?> checks = LibraryThreads.repeat(new StallWatch(core, timeout), pause);
    LibraryThreads.whenDone(core.ended(), (_, _) -> checks.cancel(false));
  }

  @Override
  public void run() {
    long now = core.sends.inFlight() > 0 ? core.sends.freed() : -1;
    checksStalled = now >= 0 && now == freed ? checksStalled + 1 : 0;
    freed = now;
    if (checksStalled >= CHECKS) {
      core.fail(
          new RdmaException(
              Kind.TIMEOUT,
              "nothing on the send side finished within the stall time-out of "
                  + timeout.toMillis()
                  + " ms. The peer posted no receive, or the path "
                  + core.describePath()
                  + " is dead"));
    }
  }
}
