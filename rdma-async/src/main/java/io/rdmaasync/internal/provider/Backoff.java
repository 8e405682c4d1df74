package io.rdmaasync.internal.provider;

/**
 * Skips an optimisation, such as a spin, for a number of tries after it has not paid.
 *
 * <ol>
 *   <li>Before each try, the subclass calls {@link #skipsThisTry}.
 *   <li>After a try that did not pay, it calls {@link #backOff}. The next {@link #pause} tries are
 *       then skipped, and the pause is multiplied for the next time, up to a limit.
 *   <li>After tries that paid, it calls {@link #shortenPause}, by a rule of its own.
 * </ol>
 *
 * <p>This is a base class so that the data path reads the count without following a reference. It
 * has no lock. If threads race, a pause only comes out a little longer or shorter.
 */
public abstract class Backoff {
  private final int firstPause;
  private final int longestPause;
  private final int factor;
  private int pause;
  private int triesToSkip;

  /** The pauses are numbers of tries. */
  protected Backoff(int firstPause, int longestPause, int factor) {
    this.firstPause = firstPause;
    this.longestPause = longestPause;
    this.factor = factor;
    this.pause = firstPause;
  }

  /** Counts one try, and returns whether it falls within a pause. */
  protected final boolean skipsThisTry() {
    if (triesToSkip > 0) {
      triesToSkip--;
      return true;
    }
    return false;
  }

  /** Starts a pause, and makes the next one longer. */
  protected final void backOff() {
    triesToSkip = pause;
    pause = Math.min(longestPause, pause * factor);
  }

  /** Returns how many tries the next pause will skip. */
  protected final int pause() {
    return pause;
  }

  /** Shortens the next pause to so many tries, but not below the first pause. */
  protected final void shortenPause(int tries) {
    pause = Math.max(firstPause, tries);
  }
}
