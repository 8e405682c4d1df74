package io.rdmaasync.internal.engine;

import io.rdmaasync.Counters;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** Breaks a queue pair that has had something to send, and made no progress, for too long. */
final class StallWatch implements Runnable {
  private static final int CHECKS = 4;

  private final QueuePairCore core;
  private final Duration timeout;
  private int checksStalled;

  private StallWatch(QueuePairCore core, Duration timeout) {
    this.core = core;
    this.timeout = timeout;
  }

  static void start(QueuePairCore core, Duration timeout) {
    Duration pause = Collections.max(List.of(timeout.dividedBy(CHECKS), Duration.ofMillis(1)));
    Alarm checks = LibraryThreads.repeat(new StallWatch(core, timeout), pause);
    LibraryThreads.whenDone(core.ended(), (_, _) -> checks.cancel());
  }

  /**
   * It counts checks as well as time, so that a long pause of this process does not look like a
   * stall.
   */
  @Override
  public void run() {
    Counters counters = core.counters();
    checksStalled = counters.stalledFor().isZero() ? 0 : checksStalled + 1;
    if (checksStalled >= CHECKS && counters.stalledFor().compareTo(timeout) >= 0) {
      core.fail(new RdmaException(Kind.TIMEOUT, explain(counters)));
    }
  }

  private String explain(Counters counters) {
    String within = " within the stall time-out of " + timeout.toMillis() + " ms";
    String orPath = ", or the path " + core.describePath() + " is dead";
    return counters.waitingSends() > 0 || counters.waitingBytes() > 0
        ? ("the peer took nothing" + within + ", and " + counters.waitingBytes())
            + (" bytes wait to be sent. The peer has stopped reading" + orPath)
        : "nothing on the send side finished" + within + ". The peer posted no receive" + orPath;
  }
}
