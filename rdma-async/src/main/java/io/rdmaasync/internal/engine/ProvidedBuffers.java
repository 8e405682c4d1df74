package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.SharedReceiveQueue.Delivery;
import io.rdmaasync.SharedReceiveQueue.Message;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.queue.CompletionBatch;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.ItemQueue;
import io.rdmaasync.internal.runtime.RdmaFuture;
import java.util.OptionalInt;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** A shared receive queue's provided buffers: the messages in them, and the calls that wait. */
final class ProvidedBuffers {
  private final SharedSlots slots;
  private final ItemQueue<Delivery> takers;

  /** Deliveries and failures, oldest first. There is at most one for each provided buffer. */
  private final Queue<Object> untaken = new ConcurrentLinkedQueue<>();

  private @Nullable RdmaException end;
  private volatile boolean closing;

  private record Delivered(Message message, MemorySlice buffer) implements Delivery {
    @Override
    public QueuePair queuePair() {
      return message.queuePair();
    }

    @Override
    public long length() {
      return message.length();
    }

    @Override
    public OptionalInt immediate() {
      return message.immediate();
    }

    @Override
    public boolean isWrite() {
      return message.isWrite();
    }

    @Override
    public String toString() {
      return message + " in " + buffer;
    }
  }

  ProvidedBuffers(SharedSlots slots) {
    this.slots = slots;
    long limit = (long) slots.depth + QueuePairOptions.defaults().backlogLimit();
    this.takers = new ItemQueue<>(this, "shared receive queue", limit, slots.waitPolicy);
  }

  /** Posts the buffer, of which {@code checked} is the library's view. */
  void provide(MemorySlice buffer, AbstractLocalMemory checked) {
    var _ = slots.submit(new ProvidedReceive(buffer, checked));
  }

  synchronized CompletableFuture<Delivery> take() {
    Object next = untaken.isEmpty() ? end : untaken.peek();
    CompletableFuture<Delivery> call =
        next instanceof Delivery delivery
            ? RdmaFuture.of(delivery)
            : next instanceof RdmaException error ? RdmaFuture.failed(error) : takers.await();
    untaken.poll();
    return call;
  }

  /** Posts no buffer again. */
  void stop() {
    closing = true;
  }

  /** Fails the calls that wait, and those that find no message from now on. */
  synchronized void close(RdmaException cause, Finisher finisher) {
    end = cause;
    takers.giveAll(cause, finisher);
  }

  private synchronized void deliver(Object outcome, Finisher finisher) {
    if (takers.isEmpty()) {
      untaken.add(outcome);
    } else {
      takers.give(outcome, finisher);
    }
  }

  private final class ProvidedReceive extends Receive<Message> {
    private final MemorySlice buffer;

    ProvidedReceive(MemorySlice buffer, AbstractLocalMemory checked) {
      super(slots, checked, null);
      this.buffer = buffer;
    }

    @Override
    public void report(@Nullable Object outcome, CompletionBatch batch) {
      if (outcome instanceof Message message) {
        var delivery = new Delivered(message, buffer);
        batch.addListener(finisher -> deliver(delivery, finisher));
      } else if (!closing) {
        // The queue pair that broke reports why, and the buffer is as good as before.
        batch.addListener(_ -> provide(buffer, memory));
      }
    }

    /** The queue refused it, perhaps within the call. */
    @Override
    public void finish(@Nullable Object outcome) {
      if (!closing) {
        Finisher.inBackground(finisher -> deliver(requireNonNull(outcome), finisher));
      }
    }
  }
}
