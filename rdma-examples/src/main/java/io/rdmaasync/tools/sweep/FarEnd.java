package io.rdmaasync.tools.sweep;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.report.Fields;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The other end of a {@link Trial}, and this end's connections to it. Each kind of program has its
 * own way to connect, to start together and to finish.
 */
public interface FarEnd extends AutoCloseable {
  /**
   * A trial that is connected and warm.
   *
   * @param settings the settings in effect, as keys of a result
   * @param connection that of the first queue pair, if there is one
   * @param limits makes what ends a measured pass
   */
  record Ready(
      WarmUp.Outcome warmUp,
      Fields settings,
      @Nullable ConnectionInfo connection,
      Supplier<LoopLimit> limits) {}

  /**
   * Connects and warms up, in the order that the far end needs.
   *
   * @param interceptor wraps each measured queue pair
   * @param together runs a pass with the far end, if that takes part in the warm-up
   */
  Ready connect(UnaryOperator<QueuePair> interceptor, WarmUp.Pass together) throws Exception;

  /** Gets a pass ready, and returns when the far end is ready too. */
  Pass nextPass();

  /** Waits for the work while it watches the far end. {@code tick} returns the count so far. */
  void watch(LoopLimit limit, CompletableFuture<?> work, LongSupplier tick)
      throws InterruptedException, ExecutionException;

  /** Ends a measured pass that had these figures, and returns the keys that the far end adds. */
  Fields finish(Fields figures);

  @Override
  void close();
}
