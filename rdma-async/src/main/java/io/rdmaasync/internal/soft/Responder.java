package io.rdmaasync.internal.soft;

import io.rdmaasync.Access;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.QueuePairSpec;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * Carries out a peer's requests on a reliable queue pair, for either kind of link. Where a method
 * returns a status, it is the one for the requester's completion. After any status but success, the
 * queue pair must fail.
 */
final class Responder {
  /** The most receives of a shared queue that one peer can hold back from the others. */
  static final int MAX_RESERVED = 32;

  private static final VarHandle WORD = ValueLayout.JAVA_LONG.varHandle();

  /** Where the current send or write goes. */
  final MemoryCursor target = new MemoryCursor();

  private final ReliablePair pair;
  private final SoftCq cq;
  private final SoftWorkQueue own;
  private final @Nullable SoftSharedQueue shared;
  private final Runnable waiter;

  // These count receives since the queue pair was made.
  private int taken;
  private int reserved;
  private int wanted;

  private final WorkRequest receive = new WorkRequest();
  private boolean holdsReceive;
  private int receiveStatus = Status.FLUSHED;
  private Opcode opcode = Opcode.SEND;
  private int length;
  private int immediate;
  private long oldValue;

  Responder(ReliablePair pair, QueuePairSpec spec) {
    this.pair = pair;
    this.cq = pair.receiveCq;
    this.own = pair.receives;
    this.shared = (SoftSharedQueue) spec.sharedQueue();
    this.waiter = pair::receivesPosted;
  }

  boolean isShared() {
    return shared != null;
  }

  int taken() {
    return taken;
  }

  /** Notes that the peer has messages for this many receives, counted from the first. */
  void want(int count) {
    wanted = count;
  }

  /** Returns how many receives the peer may use, counted from the first. */
  int credit() {
    if (shared == null) {
      return own.posted();
    }
    int more = Math.min(wanted - reserved, MAX_RESERVED - (reserved - taken));
    if (more > 0) {
      reserved += shared.reserve(more, reserved - taken, waiter);
    }
    return reserved;
  }

  /** Returns whether a message may arrive, by the credit that has been given. */
  boolean hasReceive() {
    return (shared == null ? own.posted() : reserved) != taken;
  }

  /**
   * Checks the keys and bounds of a whole send or write, and points {@link #target} at its memory.
   */
  int begin(Opcode opcode, long length, int immediate, long address, int key) {
    this.opcode = opcode;
    this.length = (int) length;
    this.immediate = immediate;
    if (WorkRequest.takesReceive(opcode)) {
      takeReceive();
    }
    boolean allowed =
        opcode.isSend()
            ? target.pointAt(pair.domain, receive, length, true)
            : target.pointAt(pair.domain, address, length, key, Access.REMOTE_WRITE);
    return allowed ? Status.SUCCESS : targetFault();
  }

  private void takeReceive() {
    if (shared == null) {
      receive.copyReceive(own.oldest());
      own.retire();
    } else {
      shared.take(receive);
    }
    taken++;
    holdsReceive = true;
  }

  /** Notes that {@link #target} cannot be filled. The statuses are Soft-RoCE's. */
  int targetFault() {
    receiveStatus = opcode.isSend() ? Status.LOCAL_OPERATION : Status.REMOTE_ACCESS;
    return opcode.isSend() ? Status.REMOTE_OPERATION : Status.REMOTE_ACCESS;
  }

  /** Ends a send or write whose bytes have all been copied. */
  void finish() {
    if (holdsReceive) {
      int flags =
          (opcode.hasImmediate() ? Completions.HAS_IMMEDIATE : 0)
              | (opcode.isSend() ? 0 : Completions.IS_WRITE);
      cq.add(receive.id, Status.SUCCESS, pair.number(), length, flags, immediate, 0, 0);
      holdsReceive = false;
    }
  }

  /** Runs an atomic, whose result is then {@link #oldValue()}. */
  int atomic(Opcode opcode, long address, int key, long operand, long replacement) {
    SoftRegion region = pair.domain.find(key, address, Long.BYTES);
    if (region == null || !region.grants(Access.REMOTE_ATOMIC) || !region.pin()) {
      return Status.REMOTE_ACCESS;
    }
    try {
      if (address % Long.BYTES != 0) {
        return Status.REMOTE_INVALID_REQUEST;
      }
      long offset = address - region.segment.address();
      oldValue =
          opcode == Opcode.FETCH_AND_ADD
              ? (long) WORD.getAndAdd(region.segment, offset, operand)
              : (long) WORD.compareAndExchange(region.segment, offset, operand, replacement);
      return Status.SUCCESS;
    } catch (IllegalStateException | InternalError e) {
      return Status.REMOTE_ACCESS;
    } finally {
      region.unpin();
    }
  }

  long oldValue() {
    return oldValue;
  }

  /** Returns to a shared queue what was reserved for a peer that will send no more. */
  void release() {
    if (shared != null) {
      shared.release(reserved - taken, waiter);
      reserved = taken;
      wanted = taken;
      // The waiters take other links' locks, which could deadlock with the locks that this thread
      // holds.
      LibraryThreads.peerEvents().execute(shared::offer);
    }
  }

  /** Fails the receive that was being filled, and flushes the queue pair's own. */
  void flush() {
    if (holdsReceive) {
      cq.add(receive.id, receiveStatus, pair.number());
      holdsReceive = false;
    }
    pair.flushReceives();
  }
}
