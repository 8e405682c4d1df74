package io.rdmaasync.internal.polling;

import static io.rdmaasync.internal.polling.WhoPolls.LONG_TICK_NANOS;
import static io.rdmaasync.internal.polling.WhoPolls.ROUND_TRIP_NANOS;

import io.rdmaasync.internal.runtime.Cores;
import io.rdmaasync.internal.runtime.TimeBudget;
import java.util.function.LongSupplier;

/**
 * Has a spinning thread offer its core, since the thread that will answer may be waiting for it.
 *
 * <p>The core may go to another program instead, for a whole time slice. A thread that sleeps does
 * not lose so long, so such an offer counts as wasted. A shorter one has let other threads work in
 * time that the spin would have burnt.
 */
final class CoreOffers {
  private final TimeBudget budget;

  CoreOffers(long now) {
    budget = new TimeBudget(LONG_TICK_NANOS, now);
  }

  /** Offers the core, unless that has not paid lately. Returns whether another thread took it. */
  boolean offer(long now, LongSupplier clock) {
    if (!budget.allows(now)) {
      return false;
    }
    Cores.offer();
    long later = clock.getAsLong();
    if (later - now > LONG_TICK_NANOS) {
      budget.wasted(later - now, later);
    } else {
      budget.saved(Math.max(later - now, ROUND_TRIP_NANOS), later);
    }
    return later - now > ROUND_TRIP_NANOS;
  }
}
