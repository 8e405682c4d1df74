package io.rdmaasync.internal.polling;

import static io.rdmaasync.internal.polling.WhoPolls.TICK_NANOS;
import static io.rdmaasync.internal.polling.WhoPolls.TIME_SLICE_NANOS;

/**
 * Keeps virtual waiters that only yield to each other from holding their carriers against all other
 * virtual threads.
 *
 * <p>Once in a time slice the poller starts a virtual thread as a probe. If that has not run after
 * a tick, the carriers are <em>wanted</em>, and virtual waiters park until it has.
 */
final class CarrierProbe {
  private final WhoPolls.Host host;
  private final Runnable afterParking;
  private final Runnable probe = this::probe;
  private volatile boolean pending;
  private volatile boolean carriersWanted;
  private volatile boolean crowded;

  /** The poller's own. */
  private long start;

  /** The task runs on the probe's thread, if waiters have parked to let that run. */
  CarrierProbe(WhoPolls.Host host, long now, Runnable afterParking) {
    this.host = host;
    this.afterParking = afterParking;
    start = now;
  }

  boolean isPending() {
    return pending;
  }

  boolean areCarriersWanted() {
    return carriersWanted;
  }

  /** Returns whether more lanes have virtual waiters than there are carriers. */
  boolean isCrowded() {
    return crowded;
  }

  /** On the poller: starts a probe if one is due, or notes that the last one is late. */
  void check(Lane[] lanes, long now) {
    if (pending) {
      if (now - start >= TICK_NANOS && !carriersWanted) {
        carriersWanted = true;
        // If the probe ran just before that, it will not clear the flag.
        if (!pending) {
          carriersWanted = false;
        }
      }
    } else if (now - start >= TIME_SLICE_NANOS) {
      int lanesInUse = 0;
      for (Lane lane : lanes) {
        lanesInUse += lane.virtualWaiterSeen ? 1 : 0;
        lane.virtualWaiterSeen = false;
      }
      crowded = lanesInUse > host.carriers();
      start = now;
      if (lanesInUse > 0) {
        pending = true;
        host.startVirtualThread(probe);
      }
    }
  }

  private void probe() {
    pending = false;
    if (carriersWanted) {
      carriersWanted = false;
      afterParking.run();
    }
  }
}
