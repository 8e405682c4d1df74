package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.queue.NamedException;
import io.rdmaasync.internal.queue.Operation;
import io.rdmaasync.internal.queue.ShutdownMarker;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Milestone;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The orderly end of a connection, in which nothing is lost. Each side does the same:
 *
 * <ol>
 *   <li>When its user calls {@code shutdown}, or the peer's goodbye comes, it refuses new sends.
 *   <li>It waits until its earlier sends, writes and reads have finished.
 *   <li>It sends a goodbye over the {@link PeerLink}.
 *   <li>Once it has both sent and received a goodbye, it closes the queue pair.
 * </ol>
 */
final class Shutdown {
  /**
   * The peer's last acknowledgement or error travels over RDMA, and may be slower than the end of
   * its socket. Operations under way get this long to receive it.
   */
  private static final Duration GRACE = Duration.ofMillis(250);

  private final QueuePairCore core;
  private PeerLink link = PeerLink.NONE;
  private @Nullable CompletableFuture<?> drained;
  private @Nullable RdmaException orderlyCause;
  private @Nullable Milestone<Void> outcome;
  private @Nullable Alarm deadline;
  private boolean canRead;
  private boolean goodbyeSent;
  private boolean goodbyeReceived;
  private boolean goodbyesExchanged;

  Shutdown(QueuePairCore core) {
    this.core = core;
  }

  void setLink(PeerLink link, boolean canRead) {
    synchronized (this) {
      this.link = link;
      this.canRead = canRead;
    }
    LibraryThreads.whenDone(
        core.ended(), (cause, _) -> link.close(NamedException.withoutName(cause)));
  }

  /** Shuts down because the user asked. */
  CompletableFuture<Void> begin(Duration timeout) {
    if (timeout.isNegative()) {
      throw new IllegalArgumentException("the time-out must not be negative, but is " + timeout);
    }
    core.monitor.noteEndIsWatched();
    finishSendsThenSayGoodbye(new RdmaException(Kind.CLOSED, "the queue pair was shut down"));
    return outcomeWithin(timeout).forUsers();
  }

  /** All calls share one outcome and the earliest deadline, so that repeating one costs nothing. */
  private synchronized Milestone<Void> outcomeWithin(Duration timeout) {
    if (outcome == null) {
      outcome =
          Milestone.at(
              core.ended()
                  .thenAccept(
                      cause -> {
                        cancelDeadline();
                        if (!endedInOrder()) {
                          throw cause;
                        }
                      }),
              () -> "shutdown of " + core);
    }
    if (!core.ended().isDone() && (deadline == null || !deadline.ringsWithin(timeout))) {
      Alarm sooner =
          LibraryThreads.schedule(() -> core.failUnlessExplained(tooSlow(timeout)), timeout);
      cancelDeadline();
      deadline = sooner;
    }
    return outcome;
  }

  private synchronized void cancelDeadline() {
    if (deadline != null) {
      deadline.cancel();
    }
  }

  void peerSaidGoodbye() {
    synchronized (this) {
      goodbyeReceived = true;
    }
    finishSendsThenSayGoodbye(
        new RdmaException(Kind.PEER_CLOSED, "the peer shut the connection down"));
    closeIfBothDone();
  }

  void peerLost(RdmaException cause) {
    CompletableFuture<?> sendsFinished;
    synchronized (this) {
      if (goodbyesExchanged || core.isClosing()) {
        return;
      }
      sendsFinished = drain(cause, null);
    }
    Alarm grace = LibraryThreads.schedule(() -> core.failUnlessExplained(cause), GRACE);
    // Where a completion does not mean delivery, the peer's last messages may still be arriving.
    if (core.domain.device.info.supports(DeviceInfo.Feature.COMPLETION_MEANS_DELIVERY)) {
      LibraryThreads.whenDone(
          sendsFinished,
          (_, _) -> {
            grace.cancel();
            core.failUnlessExplained(cause);
          });
    }
  }

  private void finishSendsThenSayGoodbye(RdmaException cause) {
    CompletableFuture<?> sendsFinished;
    synchronized (this) {
      if (drained != null) {
        return;
      }
      orderlyCause = cause;
      sendsFinished = drain(cause, proofOfDelivery());
    }
    LibraryThreads.whenDone(
        sendsFinished,
        (_, error) -> {
          if (error == null) {
            sayGoodbye();
          }
        });
  }

  /**
   * Where a completion does not mean delivery, closing could discard what has been sent. The reply
   * to an empty read shows that the peer has it all.
   */
  private @Nullable Operation<?> proofOfDelivery() {
    return canRead
            && !core.domain.device.info.supports(DeviceInfo.Feature.COMPLETION_MEANS_DELIVERY)
        ? new TransferOperation(core, Opcode.READ, AbstractLocalMemory.EMPTY, Connection.NOWHERE, 0)
        : null;
  }

  private CompletableFuture<?> drain(RdmaException refusal, @Nullable Operation<?> last) {
    if (drained == null) {
      drained = core.sends.submit(new ShutdownMarker(core.sends, refusal, last));
    }
    return drained;
  }

  private void sayGoodbye() {
    synchronized (this) {
      // Under the lock, so that the peer's answer and close cannot be taken for a loss.
      if (link.sayGoodbye(this::goodbyeWasSent)) {
        return;
      }
      goodbyeReceived = true;
      goodbyeSent = true;
    }
    closeIfBothDone();
  }

  /** Only now may the shutdown finish, since a program may exit as soon as it has. */
  private void goodbyeWasSent() {
    synchronized (this) {
      goodbyeSent = true;
    }
    closeIfBothDone();
  }

  private void closeIfBothDone() {
    RdmaException cause;
    synchronized (this) {
      if (!goodbyeSent || !goodbyeReceived) {
        return;
      }
      goodbyesExchanged = true;
      cause = requireNonNull(orderlyCause);
    }
    core.failUnlessExplained(cause);
  }

  private synchronized boolean endedInOrder() {
    return goodbyesExchanged && core.endedFor(orderlyCause);
  }

  private RdmaException tooSlow(Duration timeout) {
    return new RdmaException(
        Kind.TIMEOUT,
        "the shutdown did not finish within "
            + timeout.toMillis()
            + " ms, with "
            + core.sends.inFlight()
            + " operations under way here. One side's send may be waiting for the other's receive");
  }
}
