package io.rdmaasync.internal.soft;

import io.rdmaasync.Access;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.Shortage;
import io.rdmaasync.internal.provider.Status;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Joins two queue pairs of one process, and copies from region to region. A poster carries out
 * short requests itself, and leaves long ones to a copier thread. It never waits for the lock: the
 * holder sees {@link #again} and does the work.
 */
final class InProcessLink implements SoftLink {
  /** The longest request that a poster copies. */
  private static final int POSTER_REQUEST_BYTES = 64 << 10;

  private static final int POSTER_BUDGET = 256 << 10;
  private static final int COPIER_BUDGET = 2 << 20;

  /** What a request counts against a budget, beside its bytes. */
  private static final int REQUEST_COST = 256;

  private final ReentrantLock lock = new ReentrantLock();
  private final Direction forth;
  private final Direction back;
  private final Copiers copiers;
  private final Runnable copierTurn = this::copierTurn;

  private volatile boolean again;

  /** A copier has the link, or will. */
  private volatile boolean handedOver;

  private volatile boolean aborting;
  private boolean ended;
  private int budget;

  private InProcessLink(ReliablePair a, ReliablePair b) {
    forth = new Direction(a, b);
    back = a.equals(b) ? forth : new Direction(b, a);
    copiers = a.domain.device.copiers;
  }

  static void join(ReliablePair a, ReliablePair b) {
    var link = new InProcessLink(a, b);
    link.lock.lock();
    try {
      if (!a.attach(link)) {
        link.ended = true;
        b.giveUp();
      } else if (!a.equals(b) && !b.attach(link)) {
        link.ended = true;
        a.losePeer();
      }
    } finally {
      link.lock.unlock();
    }
    link.kick();
  }

  @Override
  public void sendsPosted(ReliablePair pair) {
    if (!(pair.equals(forth.from) ? forth : back).starved) {
      kick();
    }
  }

  @Override
  public void receivesPosted(ReliablePair pair) {
    if ((pair.equals(forth.to) ? forth : back).starved) {
      kick();
    }
  }

  @Override
  public void abort(ReliablePair pair) {
    aborting = true;
    lock.lock();
    try {
      if (!ended) {
        ended = true;
        pair.fail(Status.FLUSHED);
        (pair.equals(forth.from) ? forth.to : forth.from).losePeer();
      }
    } finally {
      lock.unlock();
    }
  }

  private void kick() {
    again = true;
    int left = POSTER_BUDGET;
    while (again && !handedOver && !aborting && lock.tryLock()) {
      try {
        if (!handedOver && !run(left, POSTER_REQUEST_BYTES)) {
          handedOver = true;
          copiers.execute(copierTurn);
        }
        left = budget;
      } finally {
        lock.unlock();
      }
    }
  }

  private void copierTurn() {
    boolean done;
    Shortage.awaitHeap();
    lock.lock();
    try {
      done = aborting || run(COPIER_BUDGET, Long.MAX_VALUE);
      handedOver = !done;
    } catch (OutOfMemoryError e) {
      // A request may be half done, so the link cannot go on.
      Shortage.awaitHeap();
      forth.from.runOut(Shortage.explain(e));
      forth.to.runOut(Shortage.explain(e));
      return;
    } finally {
      lock.unlock();
    }
    if (!done) {
      copiers.execute(copierTurn);
    } else if (again) {
      kick();
    }
  }

  /** Returns whether all that can be done is done. Each direction has the budget to itself. */
  private boolean run(int bytes, long longestRequest) {
    again = false;
    budget = bytes;
    boolean done = forth.run(longestRequest);
    int left = budget;
    budget = bytes;
    done &= back.run(longestRequest);
    budget = Math.min(budget, left);
    return done;
  }

  /** One queue pair's requests. */
  private final class Direction {
    final ReliablePair from;
    final ReliablePair to;

    /** The oldest request waits for a receive. */
    volatile boolean starved;

    private final Span local = new Span();
    private final Span remoteSource = new Span();
    private boolean begun;
    private long starvedSince;

    Direction(ReliablePair from, ReliablePair to) {
      this.from = from;
      this.to = to;
    }

    boolean run(long longestRequest) {
      while (!ended && !from.sends.isEmpty()) {
        Request request = from.sends.oldest();
        if (!begun) {
          if (!local.cover(from.domain, request, request.length, request.opcode.fills())) {
            failHere(request.localFault());
            break;
          }
          if (Request.takesReceive(request.opcode) && !findReceive()) {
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
        boolean first = !starved;
        // Look again: a receive posted before the flag was set has not rung the doorbell.
        starved = true;
        if (!hasReceive()) {
          if (from.rnrRetries != RNR_FOR_EVER) {
            retryOrFail(first);
          }
          return false;
        }
      }
      if (starved) {
        starved = false;
      }
      return true;
    }

    private boolean hasReceive() {
      Responder responder = to.responder;
      responder.want(responder.taken() + 1);
      return responder.credit() != responder.taken();
    }

    private void retryOrFail(boolean first) {
      long patience = from.rnrRetries * RNR_PAUSE_NANOS;
      if (first) {
        starvedSince = System.nanoTime();
      }
      if (System.nanoTime() - starvedSince >= patience) {
        failHere(Status.RNR_RETRIES_EXCEEDED);
      } else if (first) {
        from.domain.device.loop.later(patience, InProcessLink.this::kick);
      }
    }

    private boolean begin(Request request) {
      Opcode opcode = request.opcode;
      long address = request.remoteAddress;
      int key = request.remoteKey;
      int status;
      if (opcode.isAtomic()) {
        status = to.responder.atomic(opcode, address, key, request.operand, request.replacement);
      } else if (opcode == Opcode.READ) {
        status =
            remoteSource.cover(to.domain, address, request.length, key, Access.REMOTE_READ)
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

    /** Returns whether the request's last byte has landed. */
    private boolean copy(Request request) {
      if (request.opcode.isAtomic()) {
        if (!local.putLong(to.responder.oldValue())) {
          failHere(request.localFault());
        }
        return !ended;
      }
      boolean reads = request.opcode == Opcode.READ;
      Span source = reads ? remoteSource : local;
      Span target = reads ? local : to.responder.target;
      while (source.remaining() > 0 && budget > 0) {
        int bytes = source.contiguous(COPIER_BUDGET);
        budget -= bytes;
        Span atFault = source.copyTo(target, bytes);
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
