package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.Received;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.Payload;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The steps of the workers that send, or that receive, on one queue pair in one pass.
 *
 * <p>With {@code --verify}, a message carries its id, which the receiver records in {@link
 * ReceivedIds}. A message under eight bytes has no room for one. Its position serves as its id
 * instead, because the n-th send always lands in the n-th receive.
 *
 * <p>The receivers do not know how many messages will come. So when the measured time is over, the
 * sender ends each posted receive with an empty message.
 */
final class TwoSidedSteps {
  private static final int END_MARKS_IN_FLIGHT = 64;

  private final QueuePair queuePair;
  private final Workload load;
  private final MemorySlice memory;
  private final Payload payload;
  private final boolean carriesId;
  private final ReceivedIds receivedIds = new ReceivedIds();
  private final ReentrantLock order = new ReentrantLock();
  private long nextPlace;

  TwoSidedSteps(QueuePair queuePair, Workload load, MemorySlice memory, Payload payload) {
    this.queuePair = queuePair;
    this.load = load;
    this.memory = memory;
    this.payload = payload;
    carriesId = load.size() >= Payload.ID_BYTES;
  }

  WorkerStep sender(int worker) {
    if (!load.verify()) {
      MemorySlice buffer = buffer(worker, 0);
      return _ -> queuePair.send(buffer);
    }
    return carriesId
        ? n -> send(buffer(worker, n), ReceivedIds.id(worker, n))
        : n -> sendInOrder(buffer(worker, n));
  }

  private CompletableFuture<Void> send(MemorySlice buffer, long id) {
    payload.fill(buffer.segment(), id);
    return queuePair.send(buffer);
  }

  private CompletableFuture<Void> sendInOrder(MemorySlice buffer) {
    order.lock();
    try {
      return send(buffer, nextPlace++);
    } finally {
      order.unlock();
    }
  }

  /** Ends the stream for the receivers of this many workers. */
  void sendEnd(int workers) {
    var marks = new LoopLimit((long) workers * load.receiveDepth(), LoopLimit.NO_TIME_LIMIT);
    new Worker(_ -> queuePair.send(LocalMemory.empty()), END_MARKS_IN_FLIGHT).run(marks, 0);
  }

  WorkerStep receiver(int worker) {
    return load.verify() ? new CheckingReceiver(worker) : new Receiver(worker);
  }

  /** Fails the run if a message of this sender is missing. */
  void requireAll(int worker, long sent) {
    if (load.verify() && carriesId) {
      receivedIds.requireAll(worker, sent);
    }
  }

  private MemorySlice buffer(int worker, long n) {
    return memory.slice(load.offset(worker, n), load.size());
  }

  private boolean isMessage(@Nullable Object result) {
    long length = ((Received) Objects.requireNonNull(result)).length();
    if (length != 0 && length != load.size()) {
      throw ToolException.failed(
          "a message has %s, but --size is %s"
              .formatted(TextFormat.count(length, "byte"), TextFormat.count(load.size())));
    }
    return length != 0;
  }

  private final class Receiver implements WorkerStep {
    private final MemorySlice buffer;

    Receiver(int worker) {
      buffer = buffer(worker, 0);
    }

    @Override
    public CompletableFuture<Received> start(long n) {
      return queuePair.recv(buffer);
    }

    @Override
    public boolean finish(long n, @Nullable Object result) {
      return isMessage(result);
    }
  }

  private final class CheckingReceiver implements WorkerStep {
    private final int worker;
    private final long[] places = new long[load.slots()];

    CheckingReceiver(int worker) {
      this.worker = worker;
    }

    @Override
    public CompletableFuture<Received> start(long n) {
      if (carriesId) {
        return queuePair.recv(buffer(worker, n));
      }
      order.lock();
      try {
        places[(int) (n % places.length)] = nextPlace++;
        return queuePair.recv(buffer(worker, n));
      } finally {
        order.unlock();
      }
    }

    @Override
    public boolean finish(long n, @Nullable Object result) {
      if (!isMessage(result)) {
        return false;
      }
      var message = buffer(worker, n).segment();
      if (!carriesId) {
        payload.check(message, places[(int) (n % places.length)]);
        return true;
      }
      long id = payload.id(message);
      if (ReceivedIds.worker(id) >= load.workers()) {
        throw Payload.failure("a message is wrong in its first " + Payload.ID_BYTES + " bytes");
      }
      payload.check(message, id);
      receivedIds.add(id);
      return true;
    }
  }
}
