package io.rdmaasync;

import java.util.Optional;
import java.util.concurrent.Executor;

/** How a {@link CqPoller} waits, and where it finishes futures. Immutable. */
public final class PollerOptions extends Options {
  private static final Settings.Key<Idle> IDLE = new Settings.Key<>("idle", Idle.ADAPTIVE);
  private static final Settings.OptionalKey<Executor> COMPLETION_EXECUTOR =
      new Settings.OptionalKey<>("completionExecutor");

  private static final Settings.Key<Boolean> WAITER_POLLING =
      new Settings.Key<>("waiterPolling", true);

  /** What a poller does when it finds no completion. */
  public enum Idle {
    /** Spins while that has lately paid off, then sleeps on the completion channel. */
    ADAPTIVE,
    /** Always spins. The poller needs a core of its own. */
    SPIN,
    /** Sleeps on the completion channel at once, and {@code join()} does not spin either. */
    SLEEP
  }

  private PollerOptions(Settings settings) {
    super(settings);
  }

  /** Returns the defaults. */
  public static PollerOptions defaults() {
    return new PollerOptions(Settings.DEFAULTS);
  }

  /** Sets what the poller does when idle. The default is {@link Idle#ADAPTIVE}. */
  public PollerOptions withIdle(Idle idle) {
    return new PollerOptions(settings.with(IDLE, idle));
  }

  /** Returns what {@link #withIdle} set. */
  public Idle idle() {
    return settings.get(IDLE);
  }

  /**
   * Finishes each future in a task on this executor instead of on the poller, so that stages may
   * block. Futures then finish in the order that the executor runs its tasks. If the executor
   * rejects a task, a virtual thread runs it. {@link QueuePair#closed()} and {@link
   * QueuePair#shutdown} do not wait for tasks that the executor has yet to run.
   */
  public PollerOptions withCompletionExecutor(Executor executor) {
    return new PollerOptions(settings.with(COMPLETION_EXECUTOR, executor));
  }

  /** Returns what {@link #withCompletionExecutor} set. */
  public Optional<Executor> completionExecutor() {
    return settings.get(COMPLETION_EXECUTOR);
  }

  /**
   * Sets whether a thread that waits in {@code join()} or {@code get()} may poll, which saves it
   * the hand-over from the poller's thread. The default is true. Such a thread runs no stage of
   * another future. It never polls with {@link Idle#SLEEP} or a completion executor.
   *
   * <p>While threads keep polling, the poller stands by, and takes up to about a millisecond to
   * notice that they have stopped. Turn this off if no completion may wait that long.
   */
  public PollerOptions withWaiterPolling(boolean allowed) {
    return new PollerOptions(settings.with(WAITER_POLLING, allowed));
  }

  /** Returns what {@link #withWaiterPolling} set. */
  public boolean waiterPolling() {
    return settings.get(WAITER_POLLING);
  }
}
