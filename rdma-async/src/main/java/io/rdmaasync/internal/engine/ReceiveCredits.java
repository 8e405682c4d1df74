package io.rdmaasync.internal.engine;

import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.LinkedList;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Stands before an iWARP receive queue, counts the receives that reach the device, and promises
 * each to one peer. A promised receive is a <em>credit</em>. All counts run from the start.
 *
 * <p>A queue pair's own queue has one peer, which is promised every receive. A shared queue
 * promises only what a peer has sends waiting for, since an idle peer would keep its credits from
 * the others.
 */
final class ReceiveCredits implements ReceiveChain {
  /** A peer holds at most this fraction of a shared queue, so a frozen one leaves the rest. */
  private static final int SHARES = 8;

  /** One peer's part. */
  final class Account {
    private volatile Runnable onGrant = () -> {};
    private volatile long granted;

    // The lock guards these.
    private long wanted;
    private long taken;
    private boolean inLine;
    private boolean closed;

    /** Sets what runs, under no lock, when {@link #granted} has grown. */
    void onGrant(Runnable action) {
      onGrant = action;
    }

    long granted() {
      return granted;
    }

    /** Returns whether the queue has a receive that is promised to nobody. */
    boolean hasSpare() {
      try (var _ = lock.hold()) {
        return promised < posted;
      }
    }

    /** Notes how many receives the peer's sends so far need. */
    void want(long receives) {
      if (isShared) {
        try (var _ = lock.hold()) {
          wanted = receives;
          joinLine();
        }
        grant();
      }
    }

    /** Notes that the peer has used a receive of a shared queue. A foreign peer had no credit. */
    void noteTaken() {
      try (var _ = lock.hold()) {
        if (!closed && ++taken > granted) {
          granted = taken;
          promised++;
        }
        joinLine();
      }
      grant();
    }

    /** Takes back the unused credits of a queue pair that has been destroyed and drained. */
    void close() {
      try (var _ = lock.hold()) {
        if (!closed) {
          closed = true;
          promised -= granted - taken;
          line.remove(this);
        }
      }
      grant();
    }

    /** Returns how many more it can be promised now. */
    private long room() {
      long share = Math.max(1, depth / SHARES);
      return closed ? 0 : isShared ? Math.min(wanted, taken + share) - granted : Long.MAX_VALUE;
    }

    private void joinLine() {
      if (!inLine && room() > 0) {
        line.add(this);
        inLine = true;
      }
    }
  }

  private final ReceiveChain device;
  private final int depth;
  private final boolean isShared;

  /** How many receives were ever staged. Only the queue's poster uses this count. */
  private long staged;

  /** Guards the fields below. */
  private final SpinLock lock = new SpinLock();

  /** The accounts that wait for credits, which they get in turn. */
  @SuppressWarnings("JdkObsolete") // an ArrayDeque that fails to grow loses its contents
  private final Queue<Account> line = new LinkedList<>();

  private long posted;
  private long promised;

  ReceiveCredits(ReceiveChain device, int depth, boolean isShared) {
    this.device = device;
    this.depth = depth;
    this.isShared = isShared;
  }

  Account openAccount() {
    var account = new Account();
    try (var _ = lock.hold()) {
      account.joinLine();
    }
    return account;
  }

  @Override
  public void add(long id) {
    device.add(id);
    staged++;
  }

  @Override
  public void slice(long address, int length, int localKey) {
    device.slice(address, length, localKey);
  }

  @Override
  public void post() {
    device.post();
    try (var _ = lock.hold()) {
      posted = staged;
    }
    grant();
  }

  private void grant() {
    for (Account account = grantNext(); account != null; account = grantNext()) {
      account.onGrant.run();
    }
  }

  /** Gives the first in line what it can have, and returns it, or null if nothing can be given. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // under the lock
  private @Nullable Account grantNext() {
    try (var _ = lock.hold()) {
      Account first = promised < posted ? line.poll() : null;
      if (first != null) {
        long more = Math.clamp(first.room(), 0, posted - promised);
        promised += more;
        first.granted += more;
        first.inLine = false;
        first.joinLine();
      }
      return first;
    }
  }
}
