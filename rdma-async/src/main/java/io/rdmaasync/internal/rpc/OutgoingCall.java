package io.rdmaasync.internal.rpc;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.memory.HeldMemory;
import io.rdmaasync.internal.queue.PendingCall;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.StackRoom;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * A client's call and its future, which yields a {@code byte[]} or, with a reply buffer, an {@code
 * Integer}. The client's lock guards its fields.
 */
final class OutgoingCall<T> extends PendingCall<T> {
  final int length;
  final int maxReplyBytes;
  final long timeoutNanos;
  final @Nullable HeldMemory requestMemory;
  final @Nullable HeldMemory replyMemory;

  /** Dropped once it is sent, so that a future which is kept does not keep it. */
  MemorySegment request;

  Deadlines.@Nullable Deadline deadline;

  /** Ends the connection if the server does not answer this call's cancellation. */
  Deadlines.@Nullable Deadline grace;

  /** Set from when it is sent until it is answered or the connection has closed. */
  @Nullable ClientConnection connection;

  boolean waits;
  boolean wasSent;
  int slot;

  /** What it takes of the server's window. */
  int windowBytes;

  /** The send of a request that is a separate message. */
  @Nullable CompletableFuture<Void> requestSend;

  /** Whether its outcome is decided. It may still be open, and hold its memory. */
  boolean settled;

  /** Whether the server has a key for its memory, or a reply is being copied there. */
  boolean exposed;

  /** Whether the client will be told when the abandoned calls on its memory have left. */
  boolean awaitsMemory;

  // These belong to CallersMemory.
  long holdNumber;
  @Nullable List<Watch> watches;

  private final ClientCore client;

  OutgoingCall(
      ClientCore client,
      MemorySegment request,
      @Nullable HeldMemory requestMemory,
      @Nullable HeldMemory replyMemory,
      long timeoutNanos) {
    int limit = client.options.maxBodyBytes();
    if (request.byteSize() > limit) {
      throw new IllegalArgumentException(
          "a request of %d bytes is above the maxBodyBytes of %d; split it, or raise the limit on both ends"
              .formatted(request.byteSize(), limit));
    }
    this.client = client;
    this.request = request;
    this.length = (int) request.byteSize();
    this.requestMemory = requestMemory;
    this.replyMemory = replyMemory;
    this.timeoutNanos = timeoutNanos;
    this.maxReplyBytes =
        replyMemory == null ? limit : (int) Math.min(limit, replyMemory.slice().length());
  }

  @Override
  protected QueueLane lane() {
    return client.lane;
  }

  @Override
  protected boolean onGiveUp() {
    StackRoom.forNestedCalls();
    client.giveUp(this, null);
    return true;
  }

  @Override
  public CompletableFuture<T> orTimeout(long timeout, TimeUnit unit) {
    return hasMemory()
        ? giveUpAfter(timeout, unit, () -> completeExceptionally(new TimeoutException()))
        : super.orTimeout(timeout, unit);
  }

  @Override
  public CompletableFuture<T> completeOnTimeout(T value, long timeout, TimeUnit unit) {
    return hasMemory()
        ? giveUpAfter(timeout, unit, () -> complete(value))
        : super.completeOnTimeout(value, timeout, unit);
  }

  /** Like the call's own deadline, this finishes the future only once the memory is free. */
  private CompletableFuture<T> giveUpAfter(long timeout, TimeUnit unit, Runnable finish) {
    StackRoom.forNestedCalls();
    Alarm alarm =
        LibraryThreads.schedule(
            () -> client.giveUp(this, finish), Duration.ofNanos(unit.toNanos(timeout)));
    LibraryThreads.whenDone(this, (_, _) -> alarm.cancel());
    return this;
  }

  boolean hasMemory() {
    return requestMemory != null || replyMemory != null;
  }

  boolean sharesMemoryWith(OutgoingCall<?> other) {
    return (requestMemory != null && other.uses(requestMemory.slice()))
        || (replyMemory != null && other.uses(replyMemory.slice()));
  }

  boolean uses(MemorySlice memory) {
    return overlap(requestMemory, memory) || overlap(replyMemory, memory);
  }

  private static boolean overlap(@Nullable HeldMemory held, MemorySlice memory) {
    if (held == null) {
      return false;
    }
    long first = HeldMemory.addressOf(held.slice());
    long second = HeldMemory.addressOf(memory);
    return Math.max(first, second)
        < Math.min(first + held.slice().length(), second + memory.length());
  }
}
