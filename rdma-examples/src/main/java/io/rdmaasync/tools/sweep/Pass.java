package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.report.Fields;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** This end's share of one pass: a short one of the warm-up, or a measured one. */
public interface Pass {
  /**
   * What a pass did.
   *
   * @param cutShort whether Ctrl-C ended it early
   * @param figures makes the keys of its result, which a warm-up has no use for
   */
  record Result(WarmUp.Totals done, boolean cutShort, Supplier<Fields> figures) {}

  /** Starts the work, on threads of its own. */
  CompletableFuture<?> start(LoopLimit limit);

  /** Returns the messages or rounds so far. It is called every 50 ms, and may record them. */
  default long sample() {
    return 0;
  }

  /** Returns the line that shows progress, given the last {@link #sample}. */
  default String progress(LoopLimit limit, long soFar) {
    return "measuring";
  }

  /** Returns the result, once the work has finished. */
  Result result();

  /** Returns the figures of a pass that has failed, if they mean anything without the far end. */
  default Optional<Fields> figuresSoFar() {
    return Optional.empty();
  }
}
