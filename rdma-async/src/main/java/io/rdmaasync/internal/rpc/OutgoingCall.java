package io.rdmaasync.internal.rpc;

import io.rdmaasync.internal.memory.HeldMemory;
import io.rdmaasync.internal.queue.PendingCall;
import io.rdmaasync.internal.queue.Poller;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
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

  /** Set from when it is sent until it is answered or the connection has closed. */
  @Nullable ClientConnection connection;

  boolean wasSent;
  int slot;

  /** What it takes of the server's window. */
  int windowBytes;

  /** The send of a request that is a separate message. */
  @Nullable CompletableFuture<Void> requestSend;

  /** Whether its outcome is decided. It may still be open, and hold its memory. */
  boolean settled;

  private final ClientCore client;

  OutgoingCall(
      ClientCore client,
      MemorySegment request,
      @Nullable HeldMemory requestMemory,
      @Nullable HeldMemory replyMemory,
      long timeoutNanos) {
    this.client = client;
    this.request = request;
    this.length = client.checkedLength("request", request.byteSize());
    this.requestMemory = requestMemory;
    this.replyMemory = replyMemory;
    this.timeoutNanos = timeoutNanos;
    int limit = client.options.maxBodyBytes();
    this.maxReplyBytes =
        replyMemory == null ? limit : (int) Math.min(limit, replyMemory.slice().length());
  }

  @Override
  protected Poller poller() {
    return client.poller;
  }

  @Override
  protected boolean onGiveUp() {
    client.giveUp(this);
    return true;
  }
}
