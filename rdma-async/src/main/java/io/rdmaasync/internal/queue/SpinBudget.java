package io.rdmaasync.internal.queue;

/**
 * How long to spin before blocking, learnt from whether spinning has paid. It falls to nothing when
 * results take long, or when the spinner takes the core from the thread that it waits for; then an
 * occasional trial finds out whether that still holds. Only its poller uses it.
 */
final class SpinBudget {
  private static final int FIRST_PAUSE = 4;
  private static final int LONGEST_PAUSE = 256;
  private static final int MAX_CREDIT = 8;

  private int credit = MAX_CREDIT;
  private int pause = FIRST_PAUSE;
  private int skipped;

  /** Returns whether to spin this time. */
  boolean worthTrying() {
    return credit > 0 || ++skipped >= pause;
  }

  void notePaid() {
    if (credit < MAX_CREDIT) {
      credit++;
      pause = FIRST_PAUSE;
    }
  }

  void noteWasted() {
    if (credit > 0) {
      credit = Math.max(0, credit - 2);
    } else {
      pause = Math.min(LONGEST_PAUSE, pause * 2);
    }
    skipped = 0;
  }
}
