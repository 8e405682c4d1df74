package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.internal.runtime.DaemonThreads;
import io.rdmaasync.internal.runtime.Recovery;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.io.IOException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads and writes the sockets, and the {@link BusyRings}, of one poller's queue pairs.
 *
 * <p>The thread that polls serves them in {@link #poll}, and the poller also does in {@link
 * #await}. That saves a hand-over between threads for each message. While nobody polls, a {@link
 * StandbyThread} serves them.
 *
 * <p>A selector has monitors inside, and a virtual thread that polls must never meet another thread
 * at one. So only the holder of the lock touches the selector and its keys. Other threads ask for
 * that through a {@link Registration}, and wake it through a {@link WakeUpPipe}.
 */
final class SocketDriver {
  /** A socket's owner. */
  interface Client {
    /**
     * Does a bounded amount of work. The argument is the socket's ready operations, {@link
     * #SUBMITTED} or {@link #REVISITED}.
     */
    void serve(int readyOps);

    /** Ends the connection for what {@link #serve}, or the work on its socket, threw. */
    void breakFor(Throwable error);
  }

  // These share no bit with a ready operation.
  static final int SUBMITTED = 0;
  static final int REVISITED = 1 << 30;

  /** This is added to the operations for which a link's rings are ready, and not its socket. */
  static final int IN_RINGS = 1 << 29;

  private static final Logger LOG = LoggerFactory.getLogger(SocketDriver.class);
  private static final Recovery SERVING_FAILED =
      new Recovery(LOG, "Serving the software device's sockets failed");
  private static final long TICK_MILLIS = StandbyThread.TICK_NANOS / 1_000_000;

  private final Selector selector;
  private final AtomicBoolean woken;
  private final StandbyThread standby = new StandbyThread(this::serveUntilNextVisit);
  private final WakeUpPipe wakeUp;

  /** A stack, linked through its members so that submitting allocates nothing. */
  private final AtomicReference<@Nullable Registration> submitted = new AtomicReference<>();

  // These are linked in the same way, and the lock guards them.
  private @Nullable Registration revisits;
  private @Nullable Registration leaving;

  private final BusyRings busyRings = new BusyRings();
  private int sockets;

  private final Consumer<SelectionKey> onReady = this::ready;

  /**
   * The thread that serves the sockets holds this lock. It may sleep in the selector with it, so
   * others only try it, or wake the holder first.
   */
  private final SpinLock lock = new SpinLock();

  /** Whether the current selection may have slept, so that the heap may have filled meanwhile. */
  private boolean slept;

  private long lastToPoll;

  private final AtomicBoolean sleeping = new AtomicBoolean();
  private volatile boolean streaming;

  private SocketDriver(AtomicBoolean woken, Selector selector) throws IOException {
    this.woken = woken;
    this.selector = selector;
    this.wakeUp = new WakeUpPipe(selector);
  }

  static SocketDriver start(AtomicBoolean woken) throws IOException {
    Selector selector = Selector.open();
    SocketDriver driver = null;
    try {
      driver = new SocketDriver(woken, selector);
      driver.standby.start();
      return driver;
    } catch (IOException | RuntimeException | Error e) {
      Sockets.close(driver == null ? null : driver.wakeUp);
      Sockets.close(selector);
      throw e;
    }
  }

  /** One socket's place in the driver. It is served from the first {@link #submit} on. */
  final class Registration implements BusyRings.Owner {
    private final SelectableChannel socket;
    private final Client client;
    private final AtomicBoolean isSubmitted = new AtomicBoolean();
    private volatile @Nullable Runnable afterwards;
    private @Nullable SelectionKey key;
    private BusyRings.@Nullable Member rings;
    private boolean hasLeft;
    private @Nullable Registration nextSubmitted;
    private @Nullable Registration nextRevisit;
    private @Nullable Registration nextLeaving;

    Registration(SelectableChannel socket, Client client) {
      this.socket = socket;
      this.client = client;
    }

    /** Has the client served when these rings are ready, too. Call it before {@link #submit}. */
    void alsoWatch(BusyRings.Rings watched) {
      rings = new BusyRings.Member(watched, this);
    }

    /** Calls the client in the next round, even if the socket is not ready. Any thread may ask. */
    void submit() {
      if (!isSubmitted.get() && !isSubmitted.getAndSet(true)) {
        do {
          nextSubmitted = submitted.get();
        } while (!submitted.compareAndSet(nextSubmitted, this));
        wakeSelector();
      }
    }

    /**
     * Calls the client again in the next round, or within a tick if idle. Call it only from {@link
     * Client#serve}, and not again before that has happened.
     */
    void revisit() {
      nextRevisit = revisits;
      revisits = this;
    }

    /** Sets whether room to write is reported. Call it only from {@link Client#serve}. */
    void watchForRoom(boolean wanted) {
      if (rings != null) {
        rings.wantsRoom = wanted;
      } else {
        requireNonNull(key)
            .interestOps(SelectionKey.OP_READ | (wanted ? SelectionKey.OP_WRITE : 0));
      }
    }

    /**
     * Stops serving the socket. Any thread may call it. The task runs once the selector has let go,
     * and must see to it that the socket closes, without blocking.
     */
    void end(Runnable task) {
      afterwards = task;
      submit();
    }

    @Override
    public void serveRings(int readyOps) {
      if (afterwards == null) {
        serve(readyOps | IN_RINGS);
      }
    }

    @Override
    public void breakFor(Throwable error) {
      client.breakFor(error);
    }

    private void serve(int readyOps) {
      try {
        if (afterwards == null) {
          if (key == null) {
            key = socket.register(selector, SelectionKey.OP_READ, this);
            sockets++;
          }
          if (rings != null) {
            busyRings.noteServed(rings);
          }
          client.serve(readyOps);
        } else if (!hasLeft) {
          hasLeft = true;
          nextLeaving = leaving;
          leaving = this;
          if (key != null) {
            key.cancel();
            sockets--;
          }
          if (rings != null) {
            busyRings.remove(rings);
          }
        }
      } catch (IOException | RuntimeException | Error e) {
        client.breakFor(e);
      }
    }

    private void leave() {
      try {
        requireNonNull(afterwards).run();
      } catch (RuntimeException | Error e) {
        Sockets.close(socket);
      }
    }
  }

  /**
   * Notes, during {@link Client#serve}, that long messages are under way, so the poller should not
   * sleep.
   */
  void noteStreaming() {
    streaming = true;
  }

  /**
   * Returns whether {@link #noteStreaming} was called since the last call. Only the poller calls
   * it.
   */
  boolean wasStreaming() {
    if (!streaming) {
      return false;
    }
    streaming = false;
    return true;
  }

  /** Returns whether this thread was the last to poll. It is only a hint. */
  boolean isPolledByCurrentThread() {
    return lastToPoll == Thread.currentThread().threadId();
  }

  /** Ends a sleep in the selector. */
  void wakeSelector() {
    if (sleeping.get() && sleeping.getAndSet(false)) {
      wakeUp.signal();
    }
  }

  /** Serves what is ready. Only the thread that is polling calls it. */
  void poll() {
    standby.noteVisit();
    if (!lock.tryHold()) {
      // If the standby thread has the lock, wake it so that it lets go. If the poller has it and
      // sleeps in the selector, it serves the sockets anyway.
      if (!standby.doesPollerAwait()) {
        wakeUp.signal();
      }
      return;
    }
    try {
      long self = Thread.currentThread().threadId();
      if (lastToPoll != self) {
        lastToPoll = self;
      }

      // On a full heap the bytes wait in their sockets, and no connection has to end.
      if (Shortage.hasHeap()) {
        serve(false, true);
      }
    } finally {
      lock.close();
    }
  }

  /** Serves until the channel is woken or a stream begins. Only the poller calls it. */
  void await() {
    standby.notePollerAwaits();
    if (!lock.tryHold()) {
      wakeUp.signal();
      lock.hold();
    }
    try {
      while (!woken.get() && !streaming && !Thread.currentThread().isInterrupted()) {
        Shortage.awaitHeap();
        serve(true, true);
      }
    } finally {
      lock.close();
      standby.notePollerReturned();
    }
  }

  private void serve(boolean maySleep, boolean isPoller) {
    if (submitted.get() != null) {
      serveSubmitted();
    }
    Registration due = revisits;
    if (due != null) {
      revisits = null;
      for (Registration next; due != null; due = next) {
        next = due.nextRevisit;
        due.nextRevisit = null;
        due.serve(REVISITED);
      }
    }
    // More is likely to follow what came through the rings, and a sleep would cost the peer a
    // system call.
    boolean ringsWereReady = busyRings.serveReady();
    if (ringsWereReady && !streaming) {
      streaming = true;
    }
    try {
      if (leaving != null) {
        select(false, isPoller);
      } else if (maySleep && !ringsWereReady && !hasWork(isPoller) && busyRings.prepareToSleep()) {
        select(true, isPoller);
      } else if (busyRings.isSelectDue(sockets)) {
        select(false, isPoller);
      }
    } catch (IOException e) {
      Sockets.warn("The software device cannot wait for its sockets, and will try again: " + e);
      return;
    } catch (OutOfMemoryError e) {
      // The sockets that were not served are still ready in the next round.
      return;
    }
    if (leaving != null) {
      letGo();
    }
  }

  /** Serves in the order of submission. A client that submits again waits for the next round. */
  private void serveSubmitted() {
    Registration oldest = null;
    for (Registration at = submitted.getAndSet(null), older; at != null; at = older) {
      older = at.nextSubmitted;
      at.nextSubmitted = oldest;
      oldest = at;
    }
    for (Registration next; oldest != null; oldest = next) {
      next = oldest.nextSubmitted;
      oldest.nextSubmitted = null;
      oldest.isSubmitted.set(false);
      oldest.serve(SUBMITTED);
    }
  }

  private boolean hasWork(boolean isPoller) {
    return submitted.get() != null || (isPoller && woken.get());
  }

  private void select(boolean maySleep, boolean isPoller) throws IOException {
    slept = maySleep;
    if (maySleep) {
      sleeping.set(true);
      if (!hasWork(isPoller)) {
        selector.select(onReady, revisits == null ? 0 : TICK_MILLIS);
        sleeping.set(false);
        return;
      }
      sleeping.set(false);
    }
    selector.selectNow(onReady);
  }

  private void ready(SelectionKey key) {
    sleeping.setRelease(false);
    if (slept) {
      Shortage.awaitHeap();
    }
    if (!(key.attachment() instanceof Registration registration)) {
      wakeUp.clear();
    } else if (registration.afterwards == null) {
      registration.serve(key.readyOps());
    }
  }

  /** Hands on the sockets whose keys the latest selection has dropped. */
  private void letGo() {
    for (Registration left; (left = leaving) != null; ) {
      leaving = left.nextLeaving;
      left.nextLeaving = null;
      left.leave();
    }
  }

  private void serveUntilNextVisit() {
    if (lock.tryHold()) {
      try {
        while (standby.isNeeded()) {
          DaemonThreads.clearInterrupt();
          Shortage.awaitHeap();
          serve(true, false);
        }
      } catch (RuntimeException | Error e) {
        SERVING_FAILED.after(e);
      } finally {
        lock.close();
      }
    }
  }

  void close() {
    standby.close(wakeUp);
    try (var _ = lock.hold()) {
      serveSubmitted(); // every socket has been ended by now
      Sockets.close(selector);
      wakeUp.close();
      letGo();
    }
  }
}
