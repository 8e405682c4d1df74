package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.measure.LoopLimit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Starts workers together, each on a thread of its own, and times them. */
final class WorkerGroup {
  private final List<Worker> workers;
  private final AtomicLongArray workerNanos;
  private final Timeline timeline = new Timeline();
  private Thread.Builder threads = Thread.ofVirtual();
  private double paceNanos;
  private volatile long startNanos;
  private volatile boolean running;

  WorkerGroup(int size, int depth, IntFunction<WorkerStep> steps) {
    workers = IntStream.range(0, size).mapToObj(w -> new Worker(steps.apply(w), depth)).toList();
    workerNanos = new AtomicLongArray(size);
  }

  /** Runs the workers on these threads, and not on virtual ones. */
  WorkerGroup on(Thread.Builder kind) {
    threads = kind;
    return this;
  }

  /** Holds the workers to the workload's limit on the rate. */
  WorkerGroup paced(Workload load) {
    paceNanos = load.paceNanos();
    return this;
  }

  /** Starts the workers. The future finishes with the last of them, or with the first failure. */
  CompletableFuture<?> start(LoopLimit limit) {
    return start(_ -> limit);
  }

  /** Starts the workers, each with a limit of its own. */
  CompletableFuture<?> start(IntFunction<LoopLimit> limits) {
    startNanos = System.nanoTime();
    running = true;
    return Tasks.all(
        IntStream.range(0, workers.size())
            .mapToObj(w -> Tasks.start(threads, () -> work(w, limits.apply(w))))
            .toList());
  }

  /** Counts the time from now, for receivers that were started ahead of the first message. */
  void restartClock() {
    startNanos = System.nanoTime();
  }

  private int work(int index, LoopLimit limit) {
    try {
      workers.get(index).run(limit, paceNanos);
      return index;
    } finally {
      workerNanos.set(index, elapsedNanos());
    }
  }

  long elapsedNanos() {
    return Math.max(1, System.nanoTime() - startNanos);
  }

  long finished() {
    return workers.stream().mapToLong(Worker::finished).sum();
  }

  int size() {
    return workers.size();
  }

  /** Returns the present count, and adds it to the timeline. */
  synchronized long sample() {
    long finished = finished();
    if (running) {
      timeline.add(elapsedNanos(), finished);
    }
    return finished;
  }

  /** Returns what the workers have done so far, for a run that has failed. */
  PassTotals totalsSoFar() {
    long now = elapsedNanos();
    IntStream.range(0, workers.size()).forEach(w -> workerNanos.compareAndSet(w, 0, now));
    return totals(now, true);
  }

  /** Returns what the workers did, in a window that lasted at least {@code minNanos}. */
  synchronized PassTotals totals(long minNanos, boolean cutShort) {
    running = false;
    long[] messages = workers.stream().mapToLong(Worker::finished).toArray();
    long[] nanos = IntStream.range(0, workers.size()).mapToLong(workerNanos::get).toArray();
    return new PassTotals(messages, nanos, minNanos, timeline, cutShort);
  }
}
