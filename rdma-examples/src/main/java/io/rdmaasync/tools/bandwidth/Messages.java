package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.Received;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.measure.Limit;
import io.rdmaasync.tools.measure.Payload;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The sends, or the receives, of one queue pair in one pass.
 *
 * <p>A checked message names its sender and number, and a {@link Ledger} strikes it off. One that
 * is too short for that is known by its place instead: the n-th send lands in the n-th receive.
 *
 * <p>The receivers do not know how many messages will come. After the last, outside the measured
 * window, the sender fills each posted receive with an empty message.
 */
final class Messages {
  private static final int END_MARKS_IN_FLIGHT = 64;

  private final Pipe pipe;
  private final Workload load;
  private final MemorySlice memory;
  private final Payload payload;
  private final boolean named;
  private final Ledger ledger = new Ledger();
  private final ReentrantLock order = new ReentrantLock();
  private long nextPlace;

  Messages(Pipe pipe, Workload load, MemorySlice memory, Payload payload) {
    this.pipe = pipe;
    this.load = load;
    this.memory = memory;
    this.payload = payload;
    named = load.size() >= Payload.ID_BYTES;
  }

  WorkerStep sender(int worker) {
    if (!load.verify()) {
      MemorySlice buffer = buffer(worker, 0);
      return _ -> pipe.send(buffer);
    }
    return named
        ? n -> send(buffer(worker, n), Ledger.id(worker, n))
        : n -> sendInOrder(buffer(worker, n));
  }

  private CompletableFuture<Void> send(MemorySlice buffer, long id) {
    payload.fill(buffer.segment(), id);
    return pipe.send(buffer);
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
    var marks = new Limit((long) workers * load.receiveDepth(), Limit.NO_TIME_LIMIT);
    new Worker(_ -> pipe.send(LocalMemory.empty()), END_MARKS_IN_FLIGHT).run(marks);
  }

  WorkerStep receiver(int worker) {
    return load.verify() ? new CheckingReceiver(worker) : new Receiver(worker);
  }

  /** Fails the run if a message of this sender is missing. */
  void requireAll(int worker, long sent) {
    if (load.verify() && named) {
      ledger.requireAll(worker, sent);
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
              .formatted(Text.count(length, "byte"), Text.count(load.size())));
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
      return pipe.recv(buffer);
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
      if (named) {
        return pipe.recv(buffer(worker, n));
      }
      order.lock();
      try {
        places[(int) (n % places.length)] = nextPlace++;
        return pipe.recv(buffer(worker, n));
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
      if (!named) {
        payload.check(message, places[(int) (n % places.length)]);
        return true;
      }
      long id = payload.id(message);
      if (Ledger.worker(id) >= load.workers()) {
        throw Payload.failure("a message is wrong in its first " + Payload.ID_BYTES + " bytes");
      }
      payload.check(message, id);
      ledger.add(id);
      return true;
    }
  }
}
