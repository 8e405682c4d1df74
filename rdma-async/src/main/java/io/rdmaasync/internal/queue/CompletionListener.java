package io.rdmaasync.internal.queue;

/**
 * Library code that takes an operation's outcome in place of a stage. Whichever thread polls runs
 * it, in the order of the completions, so it must not block, and must leave users' futures to the
 * finisher. If it runs out of heap, it is run again.
 */
public interface CompletionListener {
  void onCompletion(Finisher finisher);
}
