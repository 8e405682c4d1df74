package io.rdmaasync.internal.frames;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.Shortage;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Posts frames as credits and buffers allow. A message goes at once when they do, and otherwise
 * shares a frame with those that wait beside it. A frame costs many times what a short message
 * does, so once messages come in bursts, they also wait while two frames are on their way.
 */
final class Sender {
  /** The most that a caller or poller copies before it leaves the rest to a virtual thread. */
  private static final int TURN_BYTES = 512 << 10;

  /** So many messages in one frame are a burst. */
  private static final int MESSAGES_IN_A_BURST = 8;

  /** A burst is over once so many frames have followed it with fewer. */
  private static final int FRAMES_AFTER_A_BURST = 8;

  /** In a burst, this many short frames are on their way at once: one is sent while one is read. */
  private static final int FRAMES_IN_A_BURST = 2;

  /** This much is worth a frame of its own, and fits in one of 4 KiB with the messages' lengths. */
  private static final int GATHERED_BYTES = 3800;

  final FrameLink link;
  final Outbox outbox;
  private final CreditChannel channel;
  private final List<MessageFrame> frames;
  private final ArrayDeque<MessageFrame> free;

  /** Why new sends fail. Once set, the end of the stream follows the sends that were taken. */
  private @Nullable RdmaException refusal;

  /** Finishes with the frame that ends the stream, if the user has half-closed. */
  private @Nullable SendFuture halfClose;

  private @Nullable Milestone<Void> halfClosed;
  private boolean sendHasFailed;

  /** Whether a frame may have been due when none was free, or no buffer for it. */
  private boolean starved;

  /** For how many more frames the latest burst counts. */
  private int burstFramesLeft;

  /** The newest send that was taken. */
  @Nullable SendFuture lastSend;

  Sender(CreditChannel channel, FrameLink link, long maxWaiting) {
    this.channel = channel;
    this.link = link;
    outbox = new Outbox(link, maxWaiting);
    frames = Stream.generate(() -> new MessageFrame(this)).limit(Greeting.MAX_RECEIVES).toList();
    free = new ArrayDeque<>(frames);
  }

  CompletableFuture<Void> send(MemorySegment message) {
    var send = new SendFuture(this, message);
    RdmaException refused;
    boolean more = false;
    try (var _ = link.lock.hold()) {
      refused = refusal() != null ? refusal : outbox.add(send);
      if (refused == null) {
        lastSend = send;
        more = !shouldGather() && postFrame() > 0 && hasMoreFrames();
      }
    }
    if (refused != null) {
      send.finish(refused);
    } else if (more) {
      postFrames();
    }
    return send;
  }

  /** Returns whether the waiting messages should wait for more, until the next frame completes. */
  private boolean shouldGather() {
    return burstFramesLeft > 0
        && frames.size() - free.size() >= FRAMES_IN_A_BURST
        && outbox.bytes() < GATHERED_BYTES;
  }

  private @Nullable RdmaException refusal() {
    if (refusal == null && link.lastArrived) {
      refusal =
          link.named(new RdmaException(Kind.PEER_CLOSED, "the peer closed the message channel"));
    }
    return refusal;
  }

  /** Takes no more sends. The caller holds the lock. */
  void refuseFromNowOn(String why) {
    if (refusal == null) {
      refusal = link.named(new RdmaException(Kind.CLOSED, why));
    }
  }

  /** Refuses new sends, and returns a future for the frame that ends the stream. */
  CompletableFuture<Void> halfClose() {
    try (var _ = link.lock.hold()) {
      if (halfClosed == null) {
        RdmaException refused = refusal();
        if (refused != null) {
          return RdmaFuture.failed(refused);
        }
        var end = new SendFuture(this, MemorySegment.NULL);
        var sent = Milestone.at(end, () -> "shutdownOutput of " + link);
        refuseFromNowOn("the message channel's output was shut down");
        link.shutDownWhenDone(FrameLink.PEER_DEADLINE);
        halfClose = end;
        halfClosed = sent;
      }
      return halfClosed.forUsers();
    }
  }

  void withdraw(SendFuture send) {
    boolean endMayGo;
    try (var _ = link.lock.hold()) {
      outbox.withdraw(send);
      endMayGo = refusal != null && !link.stopped;
    }
    if (endMayGo) {
      channel.advance();
    }
  }

  /** Returns whether the device has reported success for every message. */
  boolean hasSentAll() {
    return !sendHasFailed && outbox.isEmpty() && frames.stream().noneMatch(MessageFrame::hasSends);
  }

  /** Fails every send that has not finished, and those to come. */
  void finish(RdmaException cause) {
    try (var _ = link.lock.hold()) {
      if (refusal() == null) {
        refusal = cause;
      }
    }
    // A user's stage may wait for the rest of the channel's end, which is this thread's work.
    Finisher.inBackground(finisher -> failUnsent(cause, finisher));
  }

  private void failUnsent(RdmaException cause, Finisher finisher) {
    try (var _ = link.lock.hold()) {
      frames.forEach(frame -> frame.finishSends(cause, finisher));
      outbox.failAll(cause, finisher);
      if (halfClose != null) {
        finisher.add(halfClose, cause);
      }
    }
  }

  /** Posts all that may go now. */
  void postFrames() {
    for (int copied = 0; copied < TURN_BYTES; ) {
      try (var _ = link.lock.hold()) {
        int bytes = postFrame();
        if (bytes == 0 || !hasMoreFrames()) {
          return;
        }
        copied += bytes;
      }
    }
    link.guarded(() -> link.inBackground(channel::advance));
  }

  private boolean hasMoreToPost() {
    return !outbox.isEmpty() || refusal != null || link.lastArrived;
  }

  private boolean hasMoreFrames() {
    return hasMoreToPost() || (link.credits != null && link.credits.isUpdateDue());
  }

  /** Posts the next frame if one may go, and returns its length or 0. */
  private int postFrame() {
    try {
      if (!link.maySend()) {
        return 0;
      }
      FrameBuffer buffer = free.isEmpty() ? null : link.buffers.takeForSending(nextSize());
      if (buffer == null) {
        starved = true;
        return 0;
      }
      MessageFrame frame = free.element();
      frame.begin(buffer);
      long waiting = outbox.sends();
      if (!build(frame)) {
        frame.end(link.buffers);
        return 0;
      }
      boolean isBurst = waiting - outbox.sends() >= MESSAGES_IN_A_BURST;
      burstFramesLeft = isBurst ? FRAMES_AFTER_A_BURST : Math.max(0, burstFramesLeft - 1);
      free.pop().post(link);
      return frame.length;
    } catch (RuntimeException | Error e) {
      link.fail(Shortage.explain(e));
      return 0;
    }
  }

  /** Returns the size of buffer that the next frame needs. */
  private int nextSize() {
    Credits credits = link.credits;
    if (credits == null || !credits.maySendFrame()) {
      return FrameSize.OWN;
    }
    long ready = outbox.bytesReady(credits);
    credits.noteDemand(ready);
    return Math.min(credits.nextSize(), FrameSize.toHold(ready));
  }

  /** Fills the buffer with the frame that is due next, and returns false if none may go. */
  private boolean build(MessageFrame frame) {
    if (!link.hasGreeted()) {
      return link.fillGreetingIfDue(frame, hasMoreToPost());
    }
    Credits credits = link.credits;
    if (credits == null) {
      return false;
    }
    if (link.fillLastIfDue(frame, link.endPosted && (link.closed || link.endArrived))) {
      return true;
    }
    if (!credits.maySendFrame()) {
      return false;
    }
    outbox.fill(frame, credits);
    if (!link.endPosted && refusal != null && outbox.isEmpty()) {
      link.endPosted = true;
      frame.flags |= ChannelFrame.END;
      if (halfClose != null) {
        frame.carry(halfClose);
        halfClose = null;
      }
    }
    link.progress.addTo(frame);
    if (frame.isEmpty() && !credits.isUpdateDue()) {
      return false;
    }
    credits.sendFrame(frame);
    return true;
  }

  /** Takes a frame's outcome, which is null if it was sent. */
  void completed(MessageFrame frame, @Nullable Object failure, Finisher finisher) {
    boolean mayPost;
    try (var _ = link.lock.hold()) {
      sendHasFailed |= failure != null && frame.hasSends();
      link.noteSent(frame, failure);
      frame.finishSends(failure, finisher);
      // If a buffer was free already and nothing waits, this completion lets no frame go.
      mayPost = starved || hasMoreToPost();

      starved = false;
      frame.end(link.buffers);
      free.push(frame);
    }
    if (mayPost) {
      channel.advance();
    }
  }
}
