package io.rdmaasync.netty;

import io.netty.channel.Channel;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.StackRoom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A channel's place with the {@link LoopDriver} of the event loop that it is registered on. */
final class LoopMember {
  /** The driver's link to the next ready member. */
  @Nullable LoopMember next;

  private final Channel channel;
  private final Runnable work;
  private final AtomicBoolean signalled = new AtomicBoolean();
  private volatile @Nullable LoopDriver driver;
  private volatile int readsByHand;

  // The loop's own.
  private @Nullable CompletableFuture<?> closed;
  private @Nullable Runnable restOfClose;

  /**
   * {@code work} runs on the channel's loop after a {@link #signal}, and may find nothing to do.
   */
  LoopMember(Channel channel, Runnable work) {
    this.channel = channel;
    this.work = work;
  }

  void register() {
    driver = LoopDriver.add(channel.eventLoop(), this);
    signal(); // for what happened while it was on no loop
  }

  void deregister() {
    LoopDriver left = driver;
    driver = null;
    if (left != null) {
      left.remove(this);
    }
    finishClose();
  }

  /** On any thread: has the work run soon. It never blocks. */
  void signal() {
    LoopDriver current = driver;
    if (current == null) {
      return;
    }
    // A handler may be deep in its stack, and a signal left half made would stop the whole loop.
    StackRoom.forCall();
    if (!signalled.getAndSet(true)) {
      current.serveSoon(this);
    }
  }

  void pollMeanwhile(QueueLane lane) {
    LoopDriver current = driver;
    if (current != null) {
      current.pollMeanwhile(lane);
    }
  }

  void noteTransfer(QueueLane lane) {
    LoopDriver current = driver;
    if (current != null) {
      current.noteTransfer(lane);
    }
  }

  /** On the loop: notes that the pipeline has asked for a read. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // only the loop writes it
  void noteRead() {
    if (!channel.config().isAutoRead()) {
      readsByHand++;
    }
  }

  /**
   * On any thread: has the loop stop reading, now that autoRead is off. The loop may turn it on
   * again or ask for a read before it gets to this, and that must not be undone.
   */
  void stopReading(Runnable stop) {
    int seen = readsByHand;
    LoopDriver current = driver;
    if (current == null || current.loop.inEventLoop()) {
      stop.run();
      return;
    }
    current.loop.execute(
        () -> {
          if (!channel.config().isAutoRead() && readsByHand == seen) {
            stop.run();
          }
        });
  }

  @SuppressWarnings("ReferenceEquality") // the very same driver
  void serveOn(LoopDriver caller) {
    signalled.set(false);
    if (caller != driver) {
      signal(); // it has moved to another loop
    } else if (closed == null) {
      try {
        work.run();
      } catch (RuntimeException | Error e) {
        channel.pipeline().fireExceptionCaught(e);
      }
    } else if (closed.isDone()) {
      finishClose();
    }
  }

  /**
   * Returns what {@code prepareToClose} needs to make the channel's close finish on the loop once a
   * future has, or null if there is nothing to wait for.
   */
  @Nullable Executor closeAfter(CompletableFuture<?> future) {
    if (driver == null || future.isDone()) {
      return null;
    }
    return rest -> {
      closed = future;
      restOfClose = rest;
      var _ = future.whenComplete((_, _) -> signal());
    };
  }

  /** For a loop that is shutting down, and so takes no more signals. */
  void awaitClose() {
    if (closed != null) {
      var _ = closed.handle((_, _) -> true).join();
    }
    finishClose();
  }

  private void finishClose() {
    Runnable rest = restOfClose;
    restOfClose = null;
    if (rest != null) {
      rest.run();
    }
  }

  void closeWithLoop() {
    channel.unsafe().close(channel.unsafe().voidPromise());
  }
}
