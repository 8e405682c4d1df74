package io.rdmaasync.internal.soft;

import java.util.ArrayList;
import java.util.List;

/**
 * The links in shared memory whose rings a {@link SocketDriver} looks at in every round. The others
 * have asked their peers to ring, and so are sockets like any other: a round costs no more for a
 * thousand idle links. The driver's lock guards it.
 *
 * <p>A link is busy from when it is served until it has been quiet for a millisecond or two, or the
 * driver sleeps.
 */
final class BusyRings {
  private static final long QUIET_NANOS = 1_000_000;

  /** While rings are busy, the other sockets share one system call in this time. */
  private static final long SELECT_NANOS = 5_000;

  /** If there are no others, only a busy link's own socket can have news: that it has closed. */
  private static final long RARE_SELECT_NANOS = 100_000_000;

  /** A clock read takes as long as a round. */
  private static final int ROUNDS_PER_CLOCK_READ = 32;

  /** A link's rings. The methods throw {@link InternalError} if their files were cut short. */
  interface Rings {
    /** Returns the operations that are ready, as a selector would. */
    int readyOps(boolean wantsRoom);

    /** See {@link Doorbell#announceSleep}. */
    void announceSleep(boolean wantsRoom);

    void announceAwake();
  }

  /** Serves a link whose rings are ready, or ends it for what they threw. */
  interface Owner {
    void serveRings(int readyOps);

    void breakFor(Throwable error);
  }

  /** One link. */
  static final class Member {
    private final Rings rings;
    private final Owner owner;
    private boolean busy;
    private boolean servedLately;
    private boolean gone;
    boolean wantsRoom;

    Member(Rings rings, Owner owner) {
      this.rings = rings;
      this.owner = owner;
    }
  }

  private final List<Member> busy = new ArrayList<>();
  private int rounds;
  private long lastSelect = System.nanoTime();
  private long lastReview = lastSelect;

  /** Notes that a link is about to be served, which may change what it waits for. */
  void noteServed(Member link) {
    link.servedLately = true;
    if (!link.busy && !link.gone) {
      busy.add(link);
      link.busy = true;
      link.rings.announceAwake();
    }
  }

  /** Never looks at a link's rings again. */
  void remove(Member link) {
    link.gone = true;
  }

  /** Serves the links whose rings are ready, and returns whether there were any. */
  boolean serveReady() {
    boolean served = false;
    for (int i = 0; i < busy.size(); i++) {
      Member link = busy.get(i);
      int ops = readyOps(link, false);
      if (ops != 0) {
        served = true;
        link.owner.serveRings(ops);
      }
    }
    return served;
  }

  private static int readyOps(Member link, boolean beforeSleep) {
    if (link.gone) {
      return 0;
    }
    try {
      if (beforeSleep) {
        link.rings.announceSleep(link.wantsRoom);
      }
      int ops = link.rings.readyOps(link.wantsRoom);
      if (beforeSleep && ops != 0) {
        link.rings.announceAwake();
      }
      return ops;
    } catch (RuntimeException | Error e) {
      link.gone = true;
      link.owner.breakFor(e);
      return 0;
    }
  }

  /**
   * Has every link's peer ring. Returns false if one is ready, so that the driver must not sleep.
   */
  boolean prepareToSleep() {
    dropQuiet(true);
    return busy.isEmpty();
  }

  /**
   * Returns whether a round that does not sleep should ask the selector, which has so many sockets.
   */
  boolean isSelectDue(int sockets) {
    if (busy.isEmpty()) {
      return true;
    }
    boolean hasOthers = sockets > busy.size();
    if (!hasOthers && ++rounds % ROUNDS_PER_CLOCK_READ != 0) {
      return false;
    }
    long now = System.nanoTime();
    if (now - lastReview > QUIET_NANOS) {
      lastReview = now;
      dropQuiet(false);
    }
    if (now - lastSelect < (hasOthers ? SELECT_NANOS : RARE_SELECT_NANOS)) {
      return false;
    }
    lastSelect = now;
    return true;
  }

  private void dropQuiet(boolean evenIfServedLately) {
    for (int i = busy.size() - 1; i >= 0; i--) {
      Member link = busy.get(i);
      if ((evenIfServedLately || !link.servedLately) && readyOps(link, true) == 0) {
        link.busy = false;
        busy.set(i, busy.getLast());
        busy.removeLast();
      }
      link.servedLately = false;
    }
  }
}
