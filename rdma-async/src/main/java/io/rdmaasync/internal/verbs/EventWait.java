package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.LibcConstants.EFD_CLOEXEC;
import static io.rdmaasync.glue.LibcConstants.EFD_NONBLOCK;
import static io.rdmaasync.glue.LibcConstants.F_GETFL;
import static io.rdmaasync.glue.LibcConstants.F_SETFL;
import static io.rdmaasync.glue.LibcConstants.O_NONBLOCK;
import static io.rdmaasync.glue.LibcConstants.POLLIN;

import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.LibcStructs.PollFd;
import io.rdmaasync.internal.runtime.Steps;

/** Lets one thread sleep until a descriptor has events or another thread wakes it. */
final class EventWait {
  /** Why a wait ended. */
  enum Outcome {
    READABLE,
    /** The wait was ended by {@link #wake}, by a signal or by the time-out. */
    WOKEN,
    /** The descriptor's device is gone. It is not waited for again. */
    HUNG_UP
  }

  private final Steps closing = new Steps();
  private final int wakeUp;
  private final long watched;
  private final long wakeUpEntry;
  private final long counterOut;

  /**
   * Makes the descriptor non-blocking. Destroying an object removes its unread events, so a read
   * may find none even though the descriptor was readable.
   */
  EventWait(int descriptor) throws ErrnoException {
    Libc.fcntl(descriptor, F_SETFL, Libc.fcntl(descriptor, F_GETFL, 0) | O_NONBLOCK);
    wakeUp = Libc.eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    watched = Libc.allocate(2L * PollFd.STRUCT.size() + Long.BYTES);
    wakeUpEntry = watched + PollFd.STRUCT.size();
    counterOut = wakeUpEntry + PollFd.STRUCT.size();
    PollFd.FD.setInt(watched, descriptor);
    PollFd.EVENTS.setInt(watched, POLLIN);
    PollFd.FD.setInt(wakeUpEntry, wakeUp);
    PollFd.EVENTS.setInt(wakeUpEntry, POLLIN);
  }

  Outcome await() {
    return await(-1);
  }

  Outcome await(int timeoutMillis) {
    if (Libc.poll(watched, 2, timeoutMillis) <= 0) {
      return Outcome.WOKEN;
    }
    if (PollFd.REVENTS.getInt(wakeUpEntry) != 0) {
      Libc.eventfdRead(wakeUp, counterOut);
    }
    int events = PollFd.REVENTS.getInt(watched);
    if ((events & ~POLLIN) != 0) {
      PollFd.FD.setInt(watched, -1);
      return Outcome.HUNG_UP;
    }
    return events == 0 ? Outcome.WOKEN : Outcome.READABLE;
  }

  /** Ends the current or the next wait. */
  void wake() {
    Libc.eventfdWrite(wakeUp, 1);
  }

  void close() {
    closing.run(() -> Libc.close(wakeUp), () -> Libc.free(watched));
  }
}
