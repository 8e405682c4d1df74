package io.rdmaasync.internal.polling;

import io.rdmaasync.PollerOptions.Idle;
import io.rdmaasync.internal.runtime.TimeBudget;
import java.util.function.LongSupplier;

/** Decides whether a poller that has found nothing spins or sleeps. Only its thread calls it. */
public final class PollerIdle {
  static final long SPIN_NANOS = 50_000;

  private final Idle mode;
  private final LongSupplier clock;
  private final TimeBudget budget;
  private final CoreOffers offers;
  private boolean spinning;
  private long since;
  private long now;

  public PollerIdle(Idle mode, LongSupplier clock) {
    this.mode = mode;
    this.clock = clock;
    this.budget = new TimeBudget(4 * SPIN_NANOS, clock.getAsLong());
    this.offers = new CoreOffers(clock.getAsLong());
  }

  /** Notes that there was work. Two spins that find some make up for one that does not. */
  public void noteWork() {
    if (spinning) {
      spinning = false;
      budget.saved(SPIN_NANOS / 2, now);
    }
  }

  /** Returns whether to poll again, and false if it is time to sleep. */
  public boolean keepSpinning() {
    if (mode != Idle.ADAPTIVE) {
      return mode == Idle.SPIN;
    }
    now = clock.getAsLong();
    if (!spinning) {
      since = now;
      spinning = budget.allows(now);
    } else if (now - since > SPIN_NANOS) {
      budget.wasted(SPIN_NANOS, now);
      spinning = false;
    }
    return spinning;
  }

  /**
   * Passes the time between two polls of a spin. If another thread wanted the core, the spin has
   * not paid, whatever it finds afterwards: a poller that sleeps is out of that thread's way.
   */
  public void pause() {
    if (spinning && now - since > WhoPolls.ROUND_TRIP_NANOS && offers.offer(now, clock)) {
      budget.wasted(SPIN_NANOS, now);
      spinning = false;
    }
    Thread.onSpinWait();
  }
}
