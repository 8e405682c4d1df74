package io.rdmaasync.internal.frames;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.WaitPolicy;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.Shortage;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Posts frames as credits and buffers allow. A message goes at once when they do, and otherwise
 * shares a frame with those that wait beside it.
 */
final class Sender {
  /** The most that a caller or poller copies before it leaves the rest to a virtual thread. */
  private static final int TURN_BYTES = 512 << 10;

  final WaitPolicy waitPolicy;
  final ChannelState state;
  final Outbox outbox;

  private final CreditChannel channel;
  private final Runnable advance;
  private final ArrayDeque<MessageFrame> free;

  /** Finishes with the frame that ends the stream, if the user has half-closed. */
  private @Nullable SendFuture halfClose;

  Sender(CreditChannel channel, ChannelState state, long maxWaiting) {
    this.channel = channel;
    advance = channel::advance;
    this.state = state;
    free = new ArrayDeque<>(state.own.receives());
    waitPolicy = state.messages.sendWaitPolicy();
    outbox = new Outbox(state, maxWaiting);
    state
        .sendBuffers(0, state.own.receives(), state.own.frameBytes())
        .forEach(buffer -> free.add(new MessageFrame(this, buffer)));
  }

  CompletableFuture<Void> send(MemorySegment message) {
    var send = new SendFuture(this, message);
    RdmaException refusal;
    boolean more = false;
    synchronized (state) {
      refusal = state.sendRefusal != null ? state.sendRefusal : outbox.add(send, state.credits);
      if (refusal == null) {
        more = postFrame() > 0 && hasMoreToPost();
      }
    }
    if (refusal != null) {
      send.finish(refusal);
    } else if (more) {
      postFrames();
    }
    return send;
  }

  /** Refuses new sends, and has the stream end in a way that leaves the peer's sending open. */
  CompletableFuture<Void> halfClose() {
    synchronized (state) {
      if (halfClose == null) {
        if (state.sendRefusal != null) {
          return RdmaFuture.failed(state.sendRefusal);
        }
        if (state.credits != null && !ChannelState.canHalfClose(state.credits.peer)) {
          return RdmaFuture.failed(peerCannotHalfClose());
        }
        halfClose = new SendFuture(this, MemorySegment.NULL);
        state.sendRefusal =
            state.named(
                new RdmaException(Kind.CLOSED, "the message channel's output was shut down"));
      }
      return Milestone.at(halfClose, () -> "shutdownOutput of " + state).forUsers();
    }
  }

  /** Fails a half-close that was asked for before the peer's greeting showed that it cannot be. */
  private void checkHalfClose(Credits credits) {
    if (halfClose != null && !ChannelState.canHalfClose(credits.peer)) {
      Outbox.refuse(halfClose, peerCannotHalfClose());
      halfClose = null;
      if (!state.shuttingDown) {
        state.sendRefusal = null;
      }
    }
  }

  private RdmaException peerCannotHalfClose() {
    return state.named(
        new RdmaException(
            Kind.UNSUPPORTED,
            "the peer's rdma-async is too old for shutdownOutput, and the channel stays open. Upgrade it, or wait for the replies and then call shutdown"));
  }

  void withdraw(SendFuture send) {
    boolean endMayGo;
    synchronized (state) {
      outbox.withdraw(send);
      endMayGo = state.sendRefusal != null && !state.endPosted && !state.stopped;
    }
    if (endMayGo) {
      channel.advance();
    }
  }

  /** Fails every send that is not on the device, and those to come. */
  void finish(RdmaException cause) {
    synchronized (state) {
      if (state.sendRefusal == null) {
        state.sendRefusal = cause;
      }
    }
    // A user's stage may wait for the rest of the channel's end, which is this thread's work.
    Finisher.inBackground(finisher -> failUnsent(cause, finisher));
  }

  private void failUnsent(RdmaException cause, Finisher finisher) {
    synchronized (state) {
      outbox.failAll(cause, finisher);
      if (halfClose != null && !state.endPosted) {
        finisher.add(halfClose, cause);
      }
    }
  }

  /** Posts all that may go now. */
  void postFrames() {
    for (int copied = 0; copied < TURN_BYTES; ) {
      synchronized (state) {
        int bytes = postFrame();
        if (bytes == 0 || !hasMoreToPost()) {
          return;
        }
        copied += bytes;
      }
    }
    LibraryThreads.prompt().execute(advance);
  }

  private boolean hasMoreToPost() {
    return !outbox.isEmpty() || state.sendRefusal != null;
  }

  /** Posts the next frame if one may go, and returns its length or 0. */
  private int postFrame() {
    MessageFrame frame = state.maySend() ? free.peek() : null;
    if (frame == null || !build(frame)) {
      return 0;
    }
    state.post(free.pop());
    return frame.length;
  }

  /** Fills the buffer with the frame that is due next, and returns false if none may go. */
  private boolean build(MessageFrame frame) {
    frame.clear();
    Credits credits = state.credits;
    if (!state.hasGreeted()) {
      return state.fillGreetingIfDue(frame, credits != null, hasMoreToPost());
    }
    if (credits == null || state.lastPosted) {
      return false;
    }
    checkHalfClose(credits);
    if (state.endPosted && state.endArrived) {
      state.lastPosted = true;
      frame.makeLast();
    } else {
      if (!credits.maySendFrame()) {
        return false;
      }
      outbox.fill(frame, credits);
      if (!state.endPosted && state.sendRefusal != null && outbox.isEmpty()) {
        state.endPosted = true;
        frame.flags |= ChannelFrame.END;
        if (halfClose != null) {
          frame.flags |= ChannelFrame.HALF_CLOSE;
          frame.carry(halfClose);
        }
      }
      if (frame.isEmpty() && !credits.isUpdateDue()) {
        return false;
      }
      credits.sendFrame(frame);
    }
    return true;
  }

  /** Takes a frame's outcome, which is null if it was sent. */
  void completed(MessageFrame frame, @Nullable Object failure, Finisher finisher) {
    boolean mayPost;
    synchronized (state) {
      for (int i = 0; i < frame.sends.size(); i++) {
        finisher.add(frame.sends.get(i), failure);
      }
      frame.sends.clear();
      // If a buffer was free already and nothing waits, this completion lets no frame go.
      mayPost = free.isEmpty() || hasMoreToPost();
      free.push(frame);
      state.stopped |= failure != null;
    }
    if (mayPost) {
      // Repeating this whole method would free a buffer that has been posted again.
      Shortage.persist(advance);
    }
  }
}
