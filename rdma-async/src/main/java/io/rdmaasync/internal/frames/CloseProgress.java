package io.rdmaasync.internal.frames;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/**
 * Tells a slow peer from one that has stopped, for a close that waits for room to send. The link's
 * lock guards it.
 *
 * <p>A peer returns window only in large steps, which a slow reader may take minutes to make. So
 * the closing end asks, with {@link ChannelFrame#ASK}, and the peer's library answers with {@link
 * ChannelFrame#READING} when its user next reads anything at all. One question is open at a time.
 */
final class CloseProgress {
  /** Counting checks, and not time, keeps a pause of this process from looking like a stall. */
  private static final int CHECKS = 4;

  private final FrameLink link;

  /** The flags that the next frame must carry. */
  private int flagsDue;

  private long moves;
  private boolean hasAsked;
  private boolean wasAsked;

  CloseProgress(FrameLink link) {
    this.link = link;
  }

  /** Notes that the peer has taken data. */
  void noteMoved() {
    moves++;
  }

  /** Notes that this end's user has read, and returns whether a frame must tell the peer. */
  boolean noteRead() {
    if (!wasAsked) {
      return false;
    }
    wasAsked = false;
    flagsDue |= ChannelFrame.READING;
    return true;
  }

  boolean isFrameDue() {
    return flagsDue != 0;
  }

  /** Adds what is due to a frame that is about to go. */
  void addTo(OutgoingFrame frame) {
    frame.flags |= flagsDue;
    flagsDue = 0;
  }

  /** Takes its own flags from a frame that has arrived, and returns the others. */
  int takeFrom(int flags) {
    wasAsked |= (flags & ChannelFrame.ASK) != 0;
    if ((flags & ChannelFrame.READING) != 0 && hasAsked) {
      hasAsked = false;
      moves++;
    }
    return flags & ~(ChannelFrame.ASK | ChannelFrame.READING);
  }

  /** Begins the checks. {@code advance} sends a frame that is due. */
  Alarm watch(Duration patience, LongSupplier unsentBytes, Runnable advance) {
    return watch(patience, unsentBytes, advance, () -> true);
  }

  /**
   * The same, but a stall counts only while {@code matters} says so. It is asked under the lock.
   */
  Alarm watch(
      Duration patience, LongSupplier unsentBytes, Runnable advance, BooleanSupplier matters) {
    var check =
        new Runnable() {
          private long seen = moves;
          private int stalled;

          @Override
          public void run() {
            try (var _ = link.lock.hold()) {
              stalled = moves == seen && matters.getAsBoolean() ? stalled + 1 : 0;
              seen = moves;
              if (stalled >= CHECKS) {
                link.fail(timedOut(patience, unsentBytes.getAsLong()));
                return;
              }
              ask();
            }
            // Sending can finish users' futures, whose stages must not run on the timer.
            link.inBackground(advance);
          }
        };
    if (unsentBytes.getAsLong() > 0) {
      ask();
    }
    Duration pause = Collections.max(List.of(patience.dividedBy(CHECKS), Duration.ofMillis(1)));
    return LibraryThreads.repeat(check, pause);
  }

  private void ask() {
    if (!hasAsked) {
      hasAsked = true;
      flagsDue |= ChannelFrame.ASK;
    }
  }

  private RdmaException timedOut(Duration patience, long unsent) {
    return new RdmaException(
        Kind.TIMEOUT,
        "the %s did not close: for %d ms %s"
            .formatted(
                link.own.framing(),
                patience.toMillis(),
                unsent > 0
                    ? "the peer has stopped reading, and %d bytes were not sent. Raise closeTimeout if it pauses that long"
                        .formatted(unsent)
                    : "the peer did not answer"));
  }
}
