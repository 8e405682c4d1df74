package io.rdmaasync.internal.soft;

/**
 * Decides whether an acknowledgement is held back, so that this end's next request can carry it.
 * That halves the system calls of a request-and-reply exchange. The link's lock guards it.
 *
 * <p>It is held for about 200 microseconds, and only if this end answered the previous message. If
 * no request leaves in that time, the next N messages are acknowledged at once. N grows fourfold
 * with each such miss, and shrinks slowly with each success.
 */
final class AcknowledgementDelay {
  private static final long NANOS = 200_000;
  private static final int FIRST_PAUSE = 4;
  private static final int LONGEST_PAUSE = 1024;

  private boolean waiting;
  private boolean timed;
  private long deadline;
  private int issuedBefore;

  /** How many more arrivals are acknowledged at once, and how many will be after the next miss. */
  private int pauseLeft;

  private int nextPause = FIRST_PAUSE;

  /** Notes messages that arrived together, and this end's running count of requests. */
  void onMessages(int count, int issued) {
    boolean answeredLast = issued != issuedBefore;
    issuedBefore = issued;
    if (pauseLeft > 0) {
      pauseLeft--;
    } else {
      waiting = !waiting && count == 1 && answeredLast;
      timed = false;
    }
  }

  /** Notes that an outgoing frame carries the acknowledgement. */
  void onCarried() {
    if (waiting) {
      waiting = false;
      nextPause = Math.max(FIRST_PAUSE, nextPause - 1 - nextPause / 16);
    }
  }

  /** Returns whether the acknowledgement should still be held back. */
  boolean isWaiting() {
    return waiting;
  }

  /**
   * Ends a wait that has lasted too long. The first call starts the clock, so that a message which
   * is answered at once costs no reading of it.
   */
  void checkTime() {
    if (!waiting) {
      return;
    }
    long now = System.nanoTime();
    if (!timed) {
      timed = true;
      deadline = now + NANOS;
    } else if (now - deadline >= 0) {
      waiting = false;
      pauseLeft = nextPause;
      nextPause = Math.min(LONGEST_PAUSE, 4 * nextPause);
    }
  }
}
