package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.DatagramQueuePair.Datagram;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.OperationException;
import io.rdmaasync.internal.queue.PendingCall;
import io.rdmaasync.internal.queue.PendingCalls;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.LinkedList;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Matches a datagram queue pair's arrivals with its users' calls of {@code recv}.
 *
 * <p>The device never gets a user's buffer. A posted receive cannot be taken back, and one that is
 * too small breaks the queue pair for all its peers. So datagrams land in buffers of the library,
 * and are copied. Each call that waits has a {@link DatagramReceive} posted for it. If the call is
 * given up, that receive serves the next one, and keeps its datagram until then.
 *
 * <p>A call holds its memory for exactly as long as it is in line, where a datagram can reach it.
 */
final class DatagramInbox {
  /** A datagram that no call has taken yet. */
  private record Kept(Datagram datagram, MemorySegment payload) {}

  private final QueuePairCore core;
  private final SlotBuffers buffers;

  /** Guards the fields below, and the calls' own. */
  private final SpinLock lock = new SpinLock();

  private final PendingCalls<Call> calls;

  /** There is at most one for each call that was given up. */
  @SuppressWarnings("JdkObsolete") // an ArrayDeque that fails to grow loses its contents
  private final Queue<Kept> kept = new LinkedList<>();

  /** The receives that have been submitted and have not finished. */
  private long receives;

  DatagramInbox(QueuePairCore core) {
    this.core = core;
    this.buffers = core.createSlotBuffers(core.receives, DatagramReceive.BYTES);
    this.calls = new PendingCalls<>((long) core.receives.depth + core.options.backlogLimit());
  }

  CompletableFuture<Datagram> recv(AbstractLocalMemory buffer) {
    var call = new Call(buffer);
    if (!buffer.hold.take()) {
      return core.receives.refuse("recv", memoryClosed());
    }
    boolean hasRoom;
    try (var _ = lock.hold()) {
      hasRoom = calls.offer(call);
    }
    if (!hasRoom) {
      buffer.hold.release();
      return core.receives.refuse("recv", calls.overloaded("receives", core.toString()));
    }
    serve();
    return call;
  }

  /** Gives kept datagrams to the calls that wait, and posts a receive if one still lacks it. */
  private void serve() {
    try {
      Finisher.after(this::giveKept);
      while (claimReceive()) {
        var _ = core.receives.submit(new DatagramReceive(core.receives, buffers, this));
      }
    } catch (RuntimeException | Error e) {
      RdmaException cause = Shortage.explain(e);
      core.fail(cause);
      Finisher.inBackground(finisher -> failCalls(cause, finisher));
    }
  }

  private boolean claimReceive() {
    try (var _ = lock.hold()) {
      boolean isNeeded = receives < calls.size();
      receives += isNeeded ? 1 : 0;
      return isNeeded;
    }
  }

  private void giveKept(Finisher finisher) {
    try (var _ = lock.hold()) {
      while (!kept.isEmpty() && give(kept.element().datagram, kept.element().payload, finisher)) {
        kept.remove();
      }
    }
  }

  /** Takes a datagram, whose payload is valid only during this call. */
  void arrived(Datagram datagram, MemorySegment payload, Finisher finisher) {
    try (var _ = lock.hold()) {
      giveKept(finisher);
      if (!give(datagram, payload, finisher)) {
        kept.add(new Kept(datagram, MemorySegment.ofArray(payload.toArray(ValueLayout.JAVA_BYTE))));
      }
      receives--;
    }
  }

  /** Returns whether a call has taken the datagram, or has failed because it is too long. */
  private boolean give(Datagram datagram, MemorySegment payload, Finisher finisher) {
    for (Call call = calls.first(); call != null; call = calls.first()) {
      AbstractLocalMemory buffer = call.buffer;
      if (datagram.length() > buffer.length) {
        match(call, failure(tooLong(datagram, buffer)), finisher);
        return true;
      }
      if (!buffer.hold.isClosed()) {
        buffer.copyFrom(payload);
        match(call, datagram, finisher);
        return true;
      }
      match(call, failure(memoryClosed()), finisher);
    }
    return false;
  }

  /** Takes the failure of a receive. The calls that now have none get it. */
  void failed(RdmaException error, Finisher finisher) {
    try (var _ = lock.hold()) {
      receives--;
      giveKept(finisher);
      if (calls.size() > receives) {
        match(requireNonNull(calls.first()), error, finisher);
      }
    }
  }

  private void failCalls(RdmaException cause, Finisher finisher) {
    try (var _ = lock.hold()) {
      for (Call call = calls.first(); call != null; call = calls.first()) {
        match(call, cause, finisher);
      }
    }
  }

  private void match(Call call, Object outcome, Finisher finisher) {
    finisher.add(call, outcome);
    call.outcome = outcome;
    leaveLine(call);
  }

  private void leaveLine(Call call) {
    if (calls.contains(call)) {
      calls.remove(call);
      call.buffer.hold.release();
    }
  }

  private RdmaException failure(RdmaException reason) {
    core.receives.noteFailed(reason);
    return new OperationException(
        reason.kind(),
        "recv",
        requireNonNull(reason.getMessage()),
        null,
        -1,
        core.origin(),
        false,
        -1);
  }

  private static RdmaException tooLong(Datagram datagram, AbstractLocalMemory buffer) {
    return new RdmaException(
        Kind.RECEIVE_TOO_SMALL,
        "a datagram of "
            + datagram.length()
            + " bytes did not fit the buffer of "
            + buffer.length
            + ", and was dropped. Offer mtu() bytes");
  }

  private static RdmaException memoryClosed() {
    return new RdmaException(Kind.CLOSED, "its memory is closed");
  }

  /** One {@code recv}. Whoever gives it up after it was matched delivers the datagram instead. */
  private final class Call extends PendingCall<Datagram> {
    final AbstractLocalMemory buffer;
    @Nullable Object outcome;
    boolean withdrawn;

    Call(AbstractLocalMemory buffer) {
      this.buffer = buffer;
    }

    @Override
    protected String describe() {
      return "recv on " + core;
    }

    @Override
    protected QueueLane lane() {
      return core.receives.lane;
    }

    @Override
    protected boolean takesAnItem() {
      return true;
    }

    @Override
    protected void reconsider() {
      Object matched;
      boolean isBack = false;
      try (var _ = lock.hold()) {
        if (outcome != null || withdrawn || !isWanted()) {
          leaveLine(this);
        } else if (!calls.contains(this)) {
          isBack = buffer.hold.take();
          if (isBack) {
            calls.add(this);
          } else {
            outcome = failure(memoryClosed());
          }
        }
        matched = outcome;
      }
      if (isBack) {
        serve();
      } else if (matched != null && !hasResult()) {
        finish(matched);
      }
    }

    @Override
    protected boolean onGiveUp() {
      try (var _ = lock.hold()) {
        withdrawn = true;
      }
      reconsider();
      return !hasResult();
    }
  }
}
