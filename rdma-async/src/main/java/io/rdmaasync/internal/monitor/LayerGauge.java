package io.rdmaasync.internal.monitor;

/**
 * Tells what waits in the message channel or stream of a queue pair. A layer that has run out of
 * credits posts nothing, so the queue pair's own counters cannot show that it is stuck.
 */
@FunctionalInterface
public interface LayerGauge {
  /** For a queue pair that has no layer. */
  LayerGauge NONE = () -> Reading.ZERO;

  /**
   * A layer's counts at one moment.
   *
   * @param waitingSends the user's sends that have not been handed to the queue pair
   * @param waitingBytes the user's bytes that have not
   * @param progress any count that grows when the user's bytes are handed over, and only then
   * @param waitingReceives above 0 if a call of the user waits for something to arrive
   * @param unreadMessages the messages that have arrived and were not taken
   * @param unreadBytes the bytes that have arrived and were not taken
   */
  record Reading(
      long waitingSends,
      long waitingBytes,
      long progress,
      long waitingReceives,
      long unreadMessages,
      long unreadBytes) {
    public static final Reading ZERO = new Reading(0, 0, 0, 0, 0, 0);

    boolean hasWork() {
      return waitingSends > 0 || waitingBytes > 0;
    }
  }

  /** Any thread may call it, even after the end. It may take a lock, but only briefly. */
  Reading read();
}
