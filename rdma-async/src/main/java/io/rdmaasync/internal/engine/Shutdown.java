package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.queue.NamedException;
import io.rdmaasync.internal.queue.ShutdownMarker;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.SpinLock;
import io.rdmaasync.internal.runtime.StackRoom;
import io.rdmaasync.internal.runtime.Timeouts;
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
  private volatile PeerLink link = PeerLink.NONE;
  private volatile @Nullable ProofOfDelivery proof;

  /** Guards the fields below. */
  private final SpinLock lock = new SpinLock();

  private @Nullable ShutdownMarker drained;
  private @Nullable RdmaException orderlyCause;
  private @Nullable Milestone<Void> outcome;
  private @Nullable Alarm deadline;
  private boolean goodbyeSaid;
  private boolean goodbyeSent;
  private boolean goodbyeReceived;

  Shutdown(QueuePairCore core) {
    this.core = core;
  }

  void setLink(PeerLink link, @Nullable ProofOfDelivery proof) {
    this.link = link;
    this.proof = proof;
    LibraryThreads.whenDone(
        core.ended(), (cause, _) -> link.close(NamedException.withoutName(cause)));
  }

  /** Shuts down because the user asked. */
  CompletableFuture<Void> begin(Duration timeout) {
    Timeouts.checked(timeout);
    StackRoom.forNestedCalls();
    core.monitor.noteEndIsWatched();
    finishSendsThenSayGoodbye(new RdmaException(Kind.CLOSED, "the queue pair was shut down"));
    return outcomeWithin(timeout).forUsers();
  }

  /** All calls share one outcome and the earliest deadline, so that repeating one costs nothing. */
  private Milestone<Void> outcomeWithin(Duration timeout) {
    try (var _ = lock.hold()) {
      if (outcome == null) {
        outcome = Milestone.at(core.ended().thenAccept(this::judge), () -> "shutdown of " + core);
      }
      if (!core.ended().isDone() && (deadline == null || !deadline.ringsWithin(timeout))) {
        Alarm sooner =
            LibraryThreads.schedule(() -> core.failUnlessExplained(tooSlow(timeout)), timeout);
        cancelDeadline();
        deadline = sooner;
      }
      return outcome;
    }
  }

  /** Throws the cause with which the queue pair has ended, unless that was the orderly one. */
  private void judge(RdmaException cause) {
    RdmaException orderly;
    try (var _ = lock.hold()) {
      cancelDeadline();
      orderly = causeIfAgreed();
    }
    if (orderly == null || !core.endedFor(orderly)) {
      throw cause;
    }
  }

  private void cancelDeadline() {
    if (deadline != null) {
      deadline.cancel();
    }
  }

  void peerSaidGoodbye() {
    try (var _ = lock.hold()) {
      goodbyeReceived = true;
    }
    finishSendsThenSayGoodbye(
        new RdmaException(Kind.PEER_CLOSED, "the peer shut the connection down"));
    advance();
  }

  void peerLost(RdmaException cause) {
    RdmaException orderly = causeIfAgreed();
    if (orderly != null) {
      core.failUnlessExplained(orderly);
      return;
    }
    core.followParents();
    if (core.isClosing()) {
      return;
    }
    var _ = drain(cause, false);
    Alarm grace = LibraryThreads.schedule(() -> core.failUnlessExplained(cause), GRACE);
    // Where a completion does not mean delivery, the peer's last messages may still be arriving.
    if (core.domain.device.info.supports(DeviceInfo.Feature.COMPLETION_MEANS_DELIVERY)) {
      LibraryThreads.whenDone(
          marker(),
          (_, _) -> {
            grace.cancel();
            core.failUnlessExplained(cause);
          });
    }
  }

  private void finishSendsThenSayGoodbye(RdmaException cause) {
    if (drain(cause, true)) {
      LibraryThreads.whenDone(
          marker(),
          (_, error) -> {
            if (error == null) {
              sayGoodbye();
            }
          });
    }
  }

  /** Refuses new sends, and returns whether this call was the first to do so. */
  private boolean drain(RdmaException refusal, boolean orderly) {
    try (var _ = lock.hold()) {
      if (drained != null) {
        return false;
      }
      drained = new ShutdownMarker(core.sends, refusal, orderly ? proof : null);
      orderlyCause = orderly ? refusal : null;
    }
    var _ = core.sends.submit(marker());
    return true;
  }

  /** Returns what finishes once the send side has drained. */
  private ShutdownMarker marker() {
    try (var _ = lock.hold()) {
      return requireNonNull(drained);
    }
  }

  private void sayGoodbye() {
    try (var _ = lock.hold()) {
      goodbyeSaid = true;
    }
    advance();
    if (!link.sayGoodbye(this::goodbyeWasSent)) {
      try (var _ = lock.hold()) {
        goodbyeReceived = true;
      }
      goodbyeWasSent();
    }
  }

  /**
   * Lets the shutdown finish. It had to wait for the goodbye, since a program may exit right after
   * it.
   */
  private void goodbyeWasSent() {
    try (var _ = lock.hold()) {
      goodbyeSent = true;
    }
    advance();
  }

  private void advance() {
    RdmaException orderly;
    boolean finished;
    try (var _ = lock.hold()) {
      orderly = causeIfAgreed();
      finished = goodbyeSent;
    }
    if (orderly == null) {
      return;
    }
    // The peer may close first, which on iWARP flushes this side's receives.
    core.expectEnd(orderly);
    if (finished) {
      core.failUnlessExplained(orderly);
    }
  }

  /**
   * Returns the orderly cause once both sides have drained. Nothing can be lost from then on, so
   * the peer's closing is no loss.
   */
  private @Nullable RdmaException causeIfAgreed() {
    try (var _ = lock.hold()) {
      return goodbyeSaid && goodbyeReceived ? orderlyCause : null;
    }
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
