package io.rdmaasync.tools.sweep;

import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.report.Fields;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;

/** One run of one point at one end: connect, warm up, measure. */
public interface Trial extends AutoCloseable {
  /** The figures of a trial, and whether it ran to its end. */
  record Outcome(Fields figures, boolean complete) {}

  /**
   * Connects, warms up and measures. Each measured queue pair is wrapped by {@code interceptor}.
   */
  Outcome run(UnaryOperator<QueuePair> interceptor) throws InterruptedException, ExecutionException;

  @Override
  void close();
}
