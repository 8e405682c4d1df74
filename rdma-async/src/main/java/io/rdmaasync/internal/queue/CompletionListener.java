package io.rdmaasync.internal.queue;

import io.rdmaasync.RdmaException;

/**
 * Library code that takes an operation's outcome in place of a stage. Whichever thread polls runs
 * it, in the order of the completions, so it must not block, and must leave users' futures to the
 * finisher. It runs once, and if it throws, its connection ends.
 */
public interface CompletionListener {
  void onCompletion(Finisher finisher);

  /** The listener of one operation. */
  interface OfQueue extends CompletionListener {
    /** Ends the connection, for what {@link #onCompletion} threw. It does not throw itself. */
    void onError(RdmaException cause);
  }
}
