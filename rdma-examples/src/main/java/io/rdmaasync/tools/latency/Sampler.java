package io.rdmaasync.tools.latency;

import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.LatencyHistogram;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.report.Fields;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Runs one pass of a {@link LatencyLoop} and records its times, with {@code join()} or callbacks.
 */
final class Sampler {
  private final LatencyLoop loop;
  private final boolean callbacks;
  private final LatencyHistogram latencies = new LatencyHistogram();
  private final AtomicLong rounds = new AtomicLong();

  Sampler(LatencyLoop loop, boolean callbacks) {
    this.loop = loop;
    this.callbacks = callbacks;
  }

  /** Times rounds up to the limit, and returns the nanoseconds that all of them took. */
  long sample(LoopLimit limit) {
    long start = System.nanoTime();
    if (callbacks) {
      CallbackLoop.run(
          () ->
              limit.allows(rounds.getPlain())
                  ? loop.startRound().thenApply(this::record)
                  : CompletableFuture.completedFuture(false));
    } else {
      while (limit.allows(rounds.getPlain())) {
        record(loop.round());
      }
    }
    return System.nanoTime() - start;
  }

  /** Answers this many rounds, or fewer if the client ends the pass. */
  void answer(long count) {
    if (callbacks) {
      CallbackLoop.run(() -> loop.startAnswer().thenApply(more -> more && countRound() < count));
    } else {
      for (boolean more = true; more; ) {
        more = loop.answer() && countRound() < count;
      }
    }
    loop.endAnswers();
  }

  private boolean record(long nanos) {
    latencies.record(nanos);
    countRound();
    return true;
  }

  private long countRound() {
    long done = rounds.getPlain() + 1;
    rounds.setRelease(done);
    return done;
  }

  /** Returns the number of finished rounds. Any thread may call it. */
  long rounds() {
    return rounds.get();
  }

  String progress(LoopLimit limit) {
    return "measuring, %d%%: %s"
        .formatted(limit.percent((double) rounds()), TextFormat.count(rounds(), "sample"));
  }

  Fields summary() {
    return latencies.summary();
  }
}
