package io.rdmaasync.internal.channel;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.FutureViews;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.base.RdmaFuture;
import io.rdmaasync.internal.engine.RawMessages;
import io.rdmaasync.internal.provider.Shortage;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.WaitPolicy;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Posts frames as credits and buffers allow. A message goes at once when they do, and otherwise
 * shares a frame with those that wait beside it.
 */
final class Sender {
  /** The most that a caller or poller copies before it leaves the rest to a virtual thread. */
  private static final int TURN_BYTES = 512 << 10;

  @SuppressWarnings("UnnecessaryLambda") // made while there is heap for it
  private static final BiConsumer<RawMessages, OutgoingFrame> POST =
      (raw, frame) -> raw.send(frame.slice(), frame);

  final WaitPolicy waitPolicy;

  private final CreditChannel channel;
  private final Runnable advance;
  private final ChannelState state;
  private final RawMessages raw;
  private final Outbox outbox;
  private final ArrayDeque<OutgoingFrame> free;

  private List<SendFuture> unposted = List.of();

  /** Finishes with the frame that ends the stream, if the user has half-closed. */
  private @Nullable SendFuture halfClose;

  private boolean established;
  private boolean leads;
  private boolean leadsOnFirstUse;
  private boolean greeted;

  private boolean stopped;

  Sender(
      CreditChannel channel,
      ChannelState state,
      RawMessages raw,
      List<MemorySlice> buffers,
      long maxWaiting) {
    this.channel = channel;
    advance = channel::advance;
    this.state = state;
    this.raw = raw;
    free = new ArrayDeque<>(buffers.size());
    waitPolicy = raw.sendWaitPolicy();
    outbox = new Outbox(maxWaiting);
    buffers.forEach(buffer -> free.add(new OutgoingFrame(this, buffer)));
  }

  /**
   * Allows sending. The initiator greets first, as iWARP demands. A pair that was connected by hand
   * waits until it is used, since only its user knows when the peer has connected too.
   */
  void establish(boolean initiator, boolean byHand) {
    synchronized (state) {
      established = true;
      leads = initiator && !byHand;
      leadsOnFirstUse = byHand;
    }
  }

  CompletableFuture<Void> send(MemorySegment message) {
    var send = new SendFuture(this, message);
    RdmaException refusal;
    boolean more = false;
    synchronized (state) {
      refusal = state.refusal != null ? state.refusal : outbox.add(send, state.credits);
      if (refusal == null) {
        more = postFrame() > 0 && hasMoreToPost();
      }
    }
    if (refusal != null) {
      send.finish(refusal);
    } else if (more) {
      pump();
    }
    return send;
  }

  /** Refuses new sends, and has the stream end in a way that leaves the peer's sending open. */
  CompletableFuture<Void> halfClose() {
    synchronized (state) {
      if (halfClose == null) {
        if (state.refusal != null) {
          return RdmaFuture.failed(state.refusal);
        }
        if (state.credits != null && !state.credits.peerCanHalfClose()) {
          return RdmaFuture.failed(peerCannotHalfClose());
        }
        halfClose = new SendFuture(this, MemorySegment.NULL);
        state.refusal =
            new RdmaException(Kind.CLOSED, "the message channel's output was shut down");
      }
      return FutureViews.following(halfClose);
    }
  }

  /** Fails a half-close that was asked for before the peer's greeting showed that it cannot be. */
  private void checkHalfClose(Credits credits) {
    if (halfClose != null && !credits.peerCanHalfClose()) {
      Outbox.refuse(halfClose, peerCannotHalfClose());
      halfClose = null;
      if (!state.shuttingDown) {
        state.refusal = null;
      }
    }
  }

  private static RdmaException peerCannotHalfClose() {
    return new RdmaException(
        Kind.UNSUPPORTED,
        "the peer's rdma-async is too old for shutdownOutput, and the channel stays open. Upgrade it, or wait for the replies and then call shutdown");
  }

  void withdraw(SendFuture send) {
    boolean endMayGo;
    synchronized (state) {
      outbox.withdraw(send);
      endMayGo = state.refusal != null && !state.endPosted && !stopped;
    }
    if (endMayGo) {
      channel.advance();
    }
  }

  /** Fails every send that is not on the device, and those to come. */
  void finish(RdmaException cause) {
    synchronized (state) {
      stopped = true;
      if (state.refusal == null) {
        state.refusal = cause;
      }
    }
    // Not on this thread: a stage may wait for the rest of the channel's end.
    Finisher.inBackground(finisher -> failUnsent(cause, finisher));
  }

  private void failUnsent(RdmaException cause, Finisher finisher) {
    synchronized (state) {
      unposted.forEach(send -> finisher.add(send, cause));
      outbox.failAll(cause, finisher);
      if (halfClose != null && !state.endPosted) {
        finisher.add(halfClose, cause);
      }
    }
  }

  /** Posts all that may go now. */
  void pump() {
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
    return !outbox.isEmpty() || state.refusal != null;
  }

  /** Posts the next frame if one may go, and returns its length or 0. */
  private int postFrame() {
    OutgoingFrame frame = nextFrame();
    if (frame == null) {
      return 0;
    }
    // Its credit is spent, so the frame must go even if it has to wait for heap.
    Shortage.persist(POST, raw, frame);

    return frame.length;
  }

  private @Nullable OutgoingFrame nextFrame() {
    if (stopped || !established) {
      return null;
    }
    OutgoingFrame frame = free.peek();
    try {
      return frame != null && build(frame) ? free.pop() : null;
    } catch (IllegalStateException e) {
      // The buffers were freed with their domain, which closes the queue pair too.
      stopped = true;
      unposted = List.copyOf(requireNonNull(frame).sends);
      return null;
    }
  }

  private boolean build(OutgoingFrame frame) {
    frame.clear();
    Credits credits = state.credits;
    if (!greeted) {
      boolean used = !outbox.isEmpty() || state.refusal != null;
      if (leads || credits != null || (leadsOnFirstUse && used)) {
        channel.expectGreeting();
        state.own.write(frame.bytes, credits == null ? Integer.MAX_VALUE : credits.peersVersion());
        frame.length = Greeting.BYTES;
        greeted = true;
      }
      return greeted;
    }
    if (credits == null || state.lastPosted) {
      return false;
    }
    checkHalfClose(credits);
    if (state.endPosted && state.endArrived) {
      state.lastPosted = true;
      frame.flags = ChannelFrame.LAST;
      frame.bytes.set(ChannelFrame.U16, ChannelFrame.CREDITS_OFFSET, (char) 0);
      frame.bytes.set(ChannelFrame.U32, ChannelFrame.WINDOW_OFFSET, 0);
    } else {
      if (!credits.maySendFrame()) {
        return false;
      }
      outbox.fill(frame, credits);
      if (!state.endPosted && state.refusal != null && outbox.isEmpty()) {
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
      credits.sendFrame(frame.bytes);
    }
    frame.bytes.set(ChannelFrame.U16, ChannelFrame.FLAGS_OFFSET, (char) frame.flags);
    return true;
  }

  /** Takes a frame's outcome, which is null if it was sent. */
  void completed(OutgoingFrame frame, @Nullable Object failure, Finisher finisher) {
    boolean mayPost;
    synchronized (state) {
      for (int i = 0; i < frame.sends.size(); i++) {
        finisher.add(frame.sends.get(i), failure);
      }
      frame.sends.clear();
      // With a buffer free all along, only a frame from the peer can have changed what may go.
      mayPost = free.isEmpty() || hasMoreToPost();
      free.push(frame);
      stopped |= failure != null;
    }
    if (mayPost) {
      // Repeating this whole method would free a buffer that has been posted again.
      Shortage.persist(advance);
    }
  }
}
