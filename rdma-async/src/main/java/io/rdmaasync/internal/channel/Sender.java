package io.rdmaasync.internal.channel;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.channel.Outbox.Refused;
import io.rdmaasync.internal.channel.Outbox.Send;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Posts frames as credits and buffers allow. A message goes at once when they do, and otherwise
 * shares a frame with those that wait beside it.
 */
final class Sender {
  /** The most that a caller or poller copies before it leaves the rest to a virtual thread. */
  private static final int TURN_BYTES = 512 << 10;

  private final CreditChannel channel;
  private final ChannelState session;
  private final QueuePair raw;
  private final Outbox outbox;
  private final ArrayDeque<OutgoingFrame> free = new ArrayDeque<>();

  private List<Send> unposted = List.of();
  private boolean established;
  private boolean leads;
  private boolean leadsOnFirstUse;
  private boolean greeted;
  private boolean ended;
  private boolean stopped;

  Sender(
      CreditChannel channel,
      ChannelState session,
      QueuePair raw,
      List<MemorySlice> buffers,
      long maxWaiting) {
    this.channel = channel;
    this.session = session;
    this.raw = raw;
    outbox = new Outbox(maxWaiting);
    buffers.forEach(buffer -> free.add(new OutgoingFrame(buffer)));
  }

  /**
   * Allows sending. The initiator greets first, as iWARP demands. A pair that was connected by hand
   * waits until it is used, since only its user knows when the peer has connected too.
   */
  void establish(boolean initiator, boolean byHand) {
    synchronized (session) {
      established = true;
      leads = initiator && !byHand;
      leadsOnFirstUse = byHand;
    }
  }

  CompletableFuture<Void> send(MemorySegment message) {
    var send = new Send(message);
    boolean mayGo;
    synchronized (session) {
      if (session.refusal != null) {
        send.completeExceptionally(session.refusal);
        return send;
      }
      outbox.add(send);
      mayGo = !free.isEmpty() && (session.credits == null || session.credits.maySendFrame());
    }
    if (mayGo) {
      pump();
    }
    return send;
  }

  /** Fails every send that is not on the device, and those to come. */
  void finish(RdmaException cause) {
    List<Send> left;
    synchronized (session) {
      stopped = true;
      if (session.refusal == null) {
        session.refusal = cause;
      }
      left = outbox.removeAll();
      left.addAll(0, unposted);
    }
    if (!left.isEmpty()) {
      // Not on this thread: a stage may wait for the rest of the channel's end.
      LibraryThreads.virtual()
          .execute(() -> left.forEach(send -> send.completeExceptionally(cause)));
    }
  }

  /** Has the end of the stream go out even if the last send before it is given up. */
  void watchLastSends() {
    List<Send> waiting;
    synchronized (session) {
      waiting = outbox.waiting();
    }
    for (Send send : waiting) {
      LibraryThreads.whenDone(send, (_, _) -> advanceIfEndIsDue());
    }
  }

  private void advanceIfEndIsDue() {
    synchronized (session) {
      if (ended || stopped || !outbox.isEmpty()) {
        return;
      }
    }
    LibraryThreads.virtual().execute(channel::advance);
  }

  /** Posts all that may go now. */
  void pump() {
    for (int copied = 0; copied < TURN_BYTES; ) {
      OutgoingFrame frame;
      CompletableFuture<Void> posted = null;
      List<Refused> refused;
      boolean more;
      synchronized (session) {
        boolean greeting = !greeted;
        frame = nextFrame();
        if (frame != null) {
          copied += frame.length;
          posted = raw.send(frame.slice());
        }
        refused = outbox.takeRefused();
        more = posted != null && (greeting || !outbox.isEmpty() || session.refusal != null);
      }
      if (frame != null && posted != null) {
        var _ = posted.whenComplete((_, failure) -> completed(frame, failure));
      }
      refused.forEach(each -> each.send().completeExceptionally(each.why()));
      if (!more) {
        return;
      }
    }
    LibraryThreads.virtual().execute(channel::advance);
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
      unposted = requireNonNull(frame).takeSends();
      return null;
    }
  }

  private boolean build(OutgoingFrame frame) {
    frame.clear();
    Credits credits = session.credits;
    if (!greeted) {
      boolean used = !outbox.isEmpty() || session.refusal != null;
      greeted = leads || credits != null || (leadsOnFirstUse && used);
      if (greeted) {
        session.own.write(frame.bytes);
        frame.length = Greeting.BYTES;
        channel.expectGreeting();
      }
      return greeted;
    }
    if (credits == null || session.lastPosted) {
      return false;
    }
    if (ended && session.endArrived) {
      session.lastPosted = true;
      frame.flags = ChannelFrame.LAST;
      frame.bytes.asSlice(0, ChannelFrame.HEADER_BYTES).fill((byte) 0);
    } else {
      if (!credits.maySendFrame()) {
        return false;
      }
      outbox.fill(frame, credits);
      if (!ended && session.refusal != null && outbox.isEmpty()) {
        ended = true;
        frame.flags |= ChannelFrame.END;
      }
      if (frame.isEmpty() && !credits.isUpdateDue()) {
        return false;
      }
      credits.sendFrame(frame.bytes);
    }
    frame.bytes.set(ChannelFrame.U16, ChannelFrame.FLAGS_OFFSET, (char) frame.flags);
    return true;
  }

  private void completed(OutgoingFrame frame, @Nullable Throwable failure) {
    List<Send> sends;
    synchronized (session) {
      sends = frame.takeSends();
      free.push(frame);
      stopped |= failure != null;
    }
    if (failure == null) {
      channel.advance();
      sends.forEach(send -> send.complete(null));
    } else {
      sends.forEach(send -> send.completeExceptionally(failure));
    }
  }
}
