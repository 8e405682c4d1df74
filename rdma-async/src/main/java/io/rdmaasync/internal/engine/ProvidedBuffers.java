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
import io.rdmaasync.internal.queue.CompletionListener;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.ItemQueue;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import java.util.OptionalInt;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** A shared receive queue's provided buffers: the messages in them, and the calls that wait. */
final class ProvidedBuffers implements ItemQueue.Source {
  private final SpinLock lock = new SpinLock();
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
    this.takers = new ItemQueue<>(lock, "shared receive queue", limit, this);
  }

  /** Posts the buffer, of which {@code checked} is the library's view. */
  void provide(MemorySlice buffer, AbstractLocalMemory checked) {
    var _ = slots.submit(new ProvidedReceive(buffer, checked));
  }

  CompletableFuture<Delivery> take() {
    try (var _ = lock.hold()) {
      Object next = untaken.isEmpty() ? end : untaken.peek();
      CompletableFuture<Delivery> call =
          next instanceof Delivery delivery
              ? RdmaFuture.of(delivery)
              : next instanceof RdmaException error ? RdmaFuture.failed(error) : takers.await();
      untaken.poll();
      return call;
    }
  }

  @Override
  public QueueLane lane() {
    return slots.laneToWaitOn();
  }

  @Override
  public void serve(Finisher finisher) {
    try (var _ = lock.hold()) {
      for (; !takers.isEmpty() && !untaken.isEmpty(); untaken.remove()) {
        takers.give(untaken.element(), finisher);
      }
      if (end != null) {
        takers.giveAll(end, finisher);
      }
    }
  }

  /** Posts no buffer again. */
  void stop() {
    closing = true;
  }

  /** Fails the calls that wait, and those that find no message from now on. */
  void close(RdmaException cause, Finisher finisher) {
    try (var _ = lock.hold()) {
      end = cause;
      takers.giveAll(cause, finisher);
    }
  }

  private void deliver(Object outcome, Finisher finisher) {
    try (var _ = lock.hold()) {
      if (takers.isEmpty() || !untaken.isEmpty()) {
        untaken.add(outcome);
      } else {
        takers.give(outcome, finisher);
      }
    }
  }

  private final class ProvidedReceive extends Receive<Message>
      implements CompletionListener.OfQueue {
    private final MemorySlice buffer;
    private @Nullable Message message;

    ProvidedReceive(MemorySlice buffer, AbstractLocalMemory checked) {
      super(slots, checked, null);
      this.buffer = buffer;
    }

    @Override
    public void report(@Nullable Object outcome, CompletionBatch batch) {
      message = outcome instanceof Message arrived ? arrived : null;
      batch.addListener(this);
    }

    @Override
    public void onCompletion(Finisher finisher) {
      if (message != null && isPlainSuccess()) {
        deliver(new Delivered(message, buffer), finisher);
      } else if (!closing) {
        // The queue pair that broke reports why, and the buffer is as good as before.
        provide(buffer, memory);
      }
    }

    /** The message's queue pair ends, and none of its later messages is delivered. */
    @Override
    public void onError(RdmaException cause) {
      while (true) {
        try {
          if (message != null) {
            noteLoss(cause);
          }
          provide(buffer, memory);
          return;
        } catch (Error e) {
          Shortage.recoverFrom(e);
        }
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
