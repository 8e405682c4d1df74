package io.rdmaasync.internal.queue;

/**
 * Library code that takes an operation's outcome in place of a stage. Whichever thread polls runs
 * it, in the order of the completions, so it must not block, and must leave users' futures to the
 * finisher.
 */
public interface CompletionListener {
  void onCompletion(Finisher finisher);
}
