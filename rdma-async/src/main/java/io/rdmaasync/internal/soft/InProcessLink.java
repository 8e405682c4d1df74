package io.rdmaasync.internal.soft;

import io.rdmaasync.Access;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SpinLock;
import java.lang.invoke.VarHandle;
import java.time.Duration;

/**
 * Connects two queue pairs of one process, and copies from region to region.
 *
 * <ol>
 *   <li>A poster sets {@link #again} and tries the lock. It never waits: if another thread has the
 *       lock, that thread sees the flag after it unlocks, and does the work.
 *   <li>With the lock, it carries out the requests of both directions, up to a budget of bytes.
 *   <li>At a long request, or when the budget is spent, it hands the link to a copier thread.
 *       Posters then only set the flag, until the copier has caught up.
 *   <li>A send that finds no receive stops its direction until a receive is posted.
 * </ol>
 */
final class InProcessLink implements SoftLink {
  /** The longest request that a poster copies. */
  private static final int POSTER_REQUEST_BYTES = 64 << 10;

  private static final int POSTER_BUDGET = 256 << 10;
  private static final int COPIER_BUDGET = 2 << 20;

  /**
   * Each request counts as so many bytes more, so that a budget also bounds a run of empty ones.
   */
  private static final int REQUEST_COST = 256;

  private final SpinLock lock = new SpinLock();
  private final Direction forward;
  private final Direction backward;
  private final Copiers copiers;
  private final Runnable runOnCopier = this::runOnCopier;

  /** Whether something has been posted since the queues were last looked at. */
  private volatile boolean again;

  /** Whether a copier thread is serving the link, or has been asked to. */
  private volatile boolean handedOver;

  private volatile boolean aborting;
  private boolean ended;
  private int budget;

  private InProcessLink(ReliablePair a, ReliablePair b) {
    forward = new Direction(a, b);
    backward = a.equals(b) ? forward : new Direction(b, a);
    copiers = a.domain.device.copiers;
  }

  static void join(ReliablePair a, ReliablePair b) {
    var link = new InProcessLink(a, b);
    try (var _ = link.lock.hold()) {
      if (!a.attach(link)) {
        link.ended = true;
        b.giveUp();
      } else if (!a.equals(b) && !b.attach(link)) {
        link.ended = true;
        a.losePeer();
      }
    }
    link.runOrHandOver();
  }

  @Override
  public void sendsPosted(ReliablePair pair) {
    if (!(pair.equals(forward.from) ? forward : backward).awaitsReceive) {
      runOrHandOver();
    }
  }

  @Override
  public void receivesPosted(ReliablePair pair) {
    if ((pair.equals(forward.to) ? forward : backward).awaitsReceive) {
      runOrHandOver();
    }
  }

  @Override
  public void abort(ReliablePair pair) {
    aborting = true;
    try (var _ = lock.hold()) {
      if (!ended) {
        ended = true;
        pair.fail(Status.FLUSHED);
        (pair.equals(forward.from) ? forward.to : forward.from).losePeer();
      }
    }
  }

  private void runOrHandOver() {
    again = true;
    int left = POSTER_BUDGET;
    while (again && !handedOver && !aborting && lock.tryHold()) {
      try {
        if (!handedOver && !run(left, POSTER_REQUEST_BYTES)) {
          handedOver = true;
          copiers.execute(runOnCopier);
        }
        left = budget;
      } catch (RuntimeException | Error e) {
        breakFor(e);
      } finally {
        unlock();
      }
    }
  }

  private void runOnCopier() {
    lock.hold();
    try {
      if (aborting || run(COPIER_BUDGET, Long.MAX_VALUE)) {
        handedOver = false;
      } else {
        copiers.resumeLater(runOnCopier);
      }
    } catch (RuntimeException | Error e) {
      breakFor(e);
    } finally {
      unlock();
    }
    if (again) {
      runOrHandOver();
    }
  }

  /** The fence makes either this thread see a poster's flag, or that poster see a free lock. */
  private void unlock() {
    lock.close();
    VarHandle.fullFence();
  }

  /** A request may be half done, so nothing more is carried out in either direction. */
  private void breakFor(Throwable error) {
    ended = true;
    forward.from.breakFor(error);
    forward.to.breakFor(error);
  }

  /** Returns whether all that can be done is done. Each direction has the budget to itself. */
  private boolean run(int bytes, long longestRequest) {
    again = false;
    budget = bytes;
    boolean done = forward.run(longestRequest);
    int left = budget;
    budget = bytes;
    done &= backward.run(longestRequest);
    budget = Math.min(budget, left);
    return done;
  }

  /** The requests of one of the two queue pairs. */
  private final class Direction {
    final ReliablePair from;
    final ReliablePair to;

    /** Whether the oldest request is waiting for the peer to post a receive. */
    volatile boolean awaitsReceive;

    private final MemoryCursor local = new MemoryCursor();
    private final MemoryCursor remoteSource = new MemoryCursor();
    private boolean begun;
    private long waitingSince;

    Direction(ReliablePair from, ReliablePair to) {
      this.from = from;
      this.to = to;
    }

    boolean run(long longestRequest) {
      while (!ended && !from.sends.isEmpty()) {
        WorkRequest request = from.sends.oldest();
        if (!begun) {
          if (!local.pointAt(from.domain, request, request.length, request.opcode.fills())) {
            failHere(request.localFault());
            break;
          }
          if (WorkRequest.takesReceive(request.opcode) && !findReceive()) {
            break;
          }
        }
        if (budget <= 0 || request.length > longestRequest) {
          return false;
        }
        if ((begun || begin(request)) && copy(request)) {
          begun = false;
          budget -= REQUEST_COST;
          to.responder.finish();
          from.completeSend(Status.SUCCESS);
        }
      }
      return true;
    }

    private boolean findReceive() {
      if (!hasReceive()) {
        boolean first = !awaitsReceive;
        // A receive that was posted just before the flag was set did not restart this direction, so
        // look again.
        awaitsReceive = true;
        if (!hasReceive()) {
          if (from.rnrRetries != RNR_FOR_EVER) {
            retryOrFail(first);
          }
          return false;
        }
      }
      if (awaitsReceive) {
        awaitsReceive = false;
      }
      return true;
    }

    private boolean hasReceive() {
      Responder responder = to.responder;
      responder.want(responder.taken() + 1);
      return responder.credit() != responder.taken();
    }

    private void retryOrFail(boolean first) {
      long retryNanos = from.rnrRetries * RNR_PAUSE_NANOS;
      if (first) {
        waitingSince = System.nanoTime();
      }
      if (System.nanoTime() - waitingSince >= retryNanos) {
        failHere(Status.RNR_RETRIES_EXCEEDED);
      } else if (first) {
        var _ =
            LibraryThreads.schedule(
                InProcessLink.this::runOrHandOver, Duration.ofNanos(retryNanos));
      }
    }

    private boolean begin(WorkRequest request) {
      Opcode opcode = request.opcode;
      long address = request.remoteAddress;
      int key = request.remoteKey;
      int status;
      if (opcode.isAtomic()) {
        status = to.responder.atomic(opcode, address, key, request.operand, request.replacement);
      } else if (opcode == Opcode.READ) {
        status =
            remoteSource.pointAt(to.domain, address, request.length, key, Access.REMOTE_READ)
                ? Status.SUCCESS
                : Status.REMOTE_ACCESS;
      } else {
        status = to.responder.begin(opcode, request.length, request.immediate, address, key);
      }
      begun = status == Status.SUCCESS;
      if (!begun) {
        failBoth(status);
      }
      return begun;
    }

    /** Copies as much as the budget allows, and returns whether the request is finished. */
    private boolean copy(WorkRequest request) {
      if (request.opcode.isAtomic()) {
        if (!local.putLong(to.responder.oldValue())) {
          failHere(request.localFault());
        }
        return !ended;
      }
      boolean reads = request.opcode == Opcode.READ;
      MemoryCursor source = reads ? remoteSource : local;
      MemoryCursor target = reads ? local : to.responder.target;
      while (source.remaining() > 0 && budget > 0) {
        int bytes = source.contiguous(COPIER_BUDGET);
        budget -= bytes;
        MemoryCursor atFault = source.copyTo(target, bytes);
        if (atFault != null) {
          if (atFault.equals(local)) {
            failHere(request.localFault());
          } else {
            failBoth(reads ? Status.REMOTE_ACCESS : to.responder.targetFault());
          }
          return false;
        }
      }
      return source.remaining() == 0;
    }

    private void failHere(int status) {
      ended = true;
      from.fail(status);
      to.losePeer();
    }

    private void failBoth(int status) {
      ended = true;
      from.fail(status);
      to.fail(Status.FLUSHED);
    }
  }
}
