package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Gives a direction of a link its large ring only while it is busy, so that an idle link holds
 * little memory. The link's lock guards it.
 *
 * <p>When the small ring is found full, the file grows in the background, and the writer then
 * switches. After a quiet period it switches back, and once the reader has followed, the file is
 * cut to its small size. If there is no room to grow, the link goes on with the small ring.
 */
final class LargeRing {
  private static final Duration PERIOD = Duration.ofMillis(500);

  private enum State {
    ABSENT,
    /** A background thread is growing or cutting the file, and will set the next state. */
    CHANGING,
    PRESENT,
    /** There was no room, and the next try is after the period. */
    REFUSED
  }

  private final RingFiles files;
  private final RingWriter writer;
  private final Runnable onPeriod;
  private final Executor background = LibraryThreads.slow();
  private volatile State state = State.ABSENT;
  private volatile boolean periodOver;
  private @Nullable Alarm periods;
  private boolean wanted;
  private long lastPosition;

  /** The task has {@link #maintain} called soon, and any thread may run it. */
  LargeRing(RingFiles files, RingWriter writer, Runnable submit) {
    this.files = files;
    this.writer = writer;
    onPeriod =
        () -> {
          periodOver = true;
          submit.run();
        };
  }

  /** Puts the writer on the ring that it should use. */
  void choose() throws ProtocolException {
    if (wanted && state == State.PRESENT) {
      writer.use(true);
    }
  }

  /** Notes that a write found no room. */
  void noteFull() {
    wanted = true;
    if (state == State.ABSENT) {
      state = State.CHANGING;
      periods = LibraryThreads.repeat(onPeriod, PERIOD);
      background.execute(() -> state = files.grow() ? State.PRESENT : State.REFUSED);
    }
  }

  void maintain() throws ProtocolException {
    if (!periodOver) {
      return;
    }
    periodOver = false;
    boolean quiet = writer.largePosition() - lastPosition < RingMemory.SMALL_BYTES;
    lastPosition = writer.largePosition();
    if (state == State.REFUSED) {
      stop();
      state = State.ABSENT;
    } else if (state == State.PRESENT && quiet) {
      wanted = false;
      writer.use(false);
      if (writer.isLargeUnused()) {
        stop();
        state = State.CHANGING;
        background.execute(this::shrink);
      }
    }
  }

  private void shrink() {
    files.shrink();
    state = State.ABSENT;
  }

  /** Stops the timer. */
  void stop() {
    if (periods != null) {
      periods.cancel();
      periods = null;
    }
  }
}
