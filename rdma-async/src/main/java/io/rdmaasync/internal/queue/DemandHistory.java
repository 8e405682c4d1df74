package io.rdmaasync.internal.queue;

/** Who has been waiting for a poller's latest results. The {@link PollingLock} guards it. */
final class DemandHistory {
  /** Who waits for a future when its completion comes. */
  enum Demand {
    NOBODY,
    /** A thread in {@code join()} or {@code get()}, with no stages but its own. */
    THREAD,
    /** Stages that only the poller may run. */
    STAGES
  }

  private long unawaited;
  private long resultsForThreads;
  private Demand latest = Demand.NOBODY;

  void note(Demand demand) {
    unawaited = demand == Demand.NOBODY ? unawaited + 1 : 0;
    if (demand != Demand.NOBODY) {
      latest = demand;
    }
    resultsForThreads = threadsWait() ? resultsForThreads + 1 : 0;
  }

  /** Has the latest results count as if they had needed the poller for stages. */
  void notePollerNeeded() {
    latest = Demand.STAGES;
    resultsForThreads = 0;
  }

  void noteFinishedByWaiter(int results) {
    unawaited = 0;
    latest = Demand.THREAD;
    resultsForThreads += results;
  }

  /** Returns how many of the latest results, in a row, nobody was waiting for. */
  long unawaited() {
    return unawaited;
  }

  /** Returns whether the last result that anyone waited for went to a thread, and not to stages. */
  boolean threadsWait() {
    return latest == Demand.THREAD;
  }

  /** Returns how many results have come since {@link #restart}, while {@link #threadsWait}. */
  long resultsForThreads() {
    return resultsForThreads;
  }

  void restart() {
    unawaited = 0;
    resultsForThreads = 0;
  }
}
