package io.rdmaasync.internal.frames;

import static io.rdmaasync.internal.frames.ChannelFrame.CONFIRM;
import static io.rdmaasync.internal.frames.ChannelFrame.CONFIRMED;
import static io.rdmaasync.internal.frames.ChannelFrame.EXITING;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Waits until the peer has what was written to a stream that stays open, before the device closes
 * or the JVM exits. The stream's lock guards it.
 *
 * <p>A send's completion does not prove that on iWARP. So the bytes are followed by {@link
 * ChannelFrame#CONFIRM}, which the peer's library answers without waiting for its user.
 */
final class StreamFlush {
  /** How long to wait for a frozen peer's answer, once all bytes are known to have arrived. */
  private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(3);

  private static final long NOT_ASKED = -1;

  private final StreamState state;
  private final StreamWriter writer;

  private @Nullable CompletableFuture<Void> pending;

  /** How many of the stream's bytes the pending wait is for. */
  private long target;

  /** How many the open question is about. */
  private long askedFor = NOT_ASKED;

  private @Nullable Alarm answerDeadline;
  private boolean answerIsDue;
  private boolean toldOfExit;

  StreamFlush(StreamState state, StreamWriter writer) {
    this.state = state;
    this.writer = writer;
  }

  /** Waits for all that has been written so far. {@code advance} sends the frames that are due. */
  CompletableFuture<Void> begin(Duration patience, Runnable advance) {
    target = writer.bytesWritten();
    if (pending == null) {
      Alarm watch = state.progress.watch(patience, writer::bytesWaiting, advance);
      pending = new CompletableFuture<>();
      LibraryThreads.whenDone(pending, (_, _) -> watch.cancel());
    }
    return pending;
  }

  /**
   * Gives up on a peer that does not read a half-closed stream's tail while others need the room.
   */
  void limitTail(Duration patience, Runnable advance) {
    state.cancelAtEnd(
        state.progress.watch(
            patience,
            writer::bytesWaiting,
            advance,
            () -> writer.hasTail() && StreamTail.isScarce()));
  }

  /** Returns whether the peer would take the loss of the connection for a clean end. */
  boolean hasToldOfExit() {
    return toldOfExit;
  }

  boolean isPending() {
    return pending != null;
  }

  boolean isFrameDue() {
    return answerIsDue || isQuestionDue();
  }

  private boolean isQuestionDue() {
    return pending != null && askedFor == NOT_ASKED && writer.hasPosted(target);
  }

  /** Adds what is due to a frame without data that is about to go. */
  void addTo(OutgoingFrame frame) {
    if (answerIsDue) {
      answerIsDue = false;
      frame.flags |= CONFIRMED;
    }
    if (isQuestionDue()) {
      askedFor = target;
      boolean tells = Deliveries.isExiting() && writer.isWhole();
      toldOfExit |= tells;
      frame.flags |= CONFIRM | (tells ? EXITING : 0);
      answerDeadline = LibraryThreads.schedule(this::stopWaitingForAnswer, ANSWER_TIMEOUT);
    }
  }

  private void stopWaitingForAnswer() {
    try (var _ = state.lock.hold()) {
      if (askedFor == target
          && writer.hasSentAll()
          && (target == 0 || state.messages.completionMeansDelivery())) {
        finish(null);
      }
    }
  }

  /** Takes the flags of a frame that has arrived. */
  void read(int flags) {
    answerIsDue |= (flags & CONFIRM) != 0;
    if ((flags & CONFIRMED) != 0 && answerDeadline != null) {
      answerDeadline.cancel();
      if (askedFor == target) {
        finish(null);
      }
      askedFor = NOT_ASKED;
    }
  }

  /** Ends the wait, with the reason why bytes may be lost if there is one. */
  void finish(@Nullable RdmaException loss) {
    CompletableFuture<Void> done = pending;
    if (done == null) {
      return;
    }
    LibraryThreads.prompt()
        .execute(
            () -> {
              if (loss == null) {
                done.complete(null);
              } else {
                CloseOutcome.logLoss(CompletableFuture.failedFuture(loss));
                done.completeExceptionally(loss);
              }
            });
    pending = null;
  }
}
