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
 * A client's call and its future, which yields a {@code byte[]}, a {@link LeasedReply} or, with a
 * reply buffer, an {@code Integer}. The client's lock guards its fields.
 */
final class OutgoingCall<T> extends PendingCall<T> {
  final int length;
  final int maxReplyBytes;
  final long timeoutNanos;
  final @Nullable HeldMemory requestMemory;
  final @Nullable HeldMemory replyMemory;
  final boolean yieldsLease;
  final CallLine.Place<OutgoingCall<?>> place;

  /**
   * The request's bytes. They are let go once sent, so that keeping the future does not keep them.
   */
  MemorySegment request;

  Deadlines.@Nullable Deadline deadline;

  /** Ends the connection if the server does not answer this call's cancellation. */
  Deadlines.@Nullable Deadline grace;

  /**
   * The connection that the call was sent on, until it is answered or that connection has closed.
   */
  @Nullable ClientConnection connection;

  boolean waits;
  boolean wasSent;
  int slot;

  /** Whether the server was asked to read the request. */
  boolean offeredSource;

  /** Whether the server had no memory to read the request into. */
  boolean needsCopy;

  /** Whether the server has asked where to write the reply. */
  boolean wasAsked;

  /** Where the server writes a leased reply, until it has answered. */
  CallMemory.@Nullable Block replyBlock;

  /** The size of that block, if it went with the request. */
  int offeredBytes;

  /** The reply, from when it is decided. Giving up is too late then, or it would be lost. */
  @Nullable LeasedReply lease;

  /** The send of a request that is a separate message. */
  @Nullable CompletableFuture<Void> requestSend;

  /** Whether its outcome is decided. It may still be open, and hold its memory. */
  boolean settled;

  /** Whether the server has a key for its memory, or a reply is being copied there. */
  boolean exposed;

  private final ClientCore client;

  OutgoingCall(
      ClientCore client,
      MemorySegment request,
      @Nullable HeldMemory requestMemory,
      @Nullable HeldMemory replyMemory,
      boolean yieldsLease,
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
    this.yieldsLease = yieldsLease;
    this.place = new CallLine.Place<>(this, length);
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
    if (lease != null) {
      finish(lease);
    }
    return lease == null;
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

  /** Returns the caller's registered memory. */
  List<MemorySlice> memory() {
    if (requestMemory == null) {
      return replyMemory == null ? List.of() : List.of(replyMemory.slice());
    }
    return replyMemory == null
        ? List.of(requestMemory.slice())
        : List.of(requestMemory.slice(), replyMemory.slice());
  }
}
