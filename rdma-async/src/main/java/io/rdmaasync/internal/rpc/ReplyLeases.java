package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import io.rdmaasync.internal.rpc.CallFrame.BodyMode;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.LimitedLog;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Finds memory for the leased replies of one connection. The client's lock guards it.
 *
 * <p>A request comes with an <em>offer</em>: a free block of the size that the latest large reply
 * needed. If there is none, or it does not suit, the server asks once it knows the reply's length.
 */
final class ReplyLeases {
  private static final LimitedLog WARNINGS =
      new LimitedLog(LoggerFactory.getLogger(CallClient.class), Level.WARN, 10);

  /** After so many replies in a row that needed no block, offers stop and the memory can go. */
  private static final int MAX_UNUSED_OFFERS = 16;

  private final ClientCore client;
  private final CallChannel channel;
  private final CallMemory memory;
  private int offerBytes;
  private int offersLeft;

  /** Handlers may take long, so their offers must leave memory for the replies that are ready. */
  private long offeredBytes;

  ReplyLeases(ClientCore client, CallChannel channel) {
    this.client = client;
    this.channel = channel;
    memory =
        new CallMemory(
            channel.queuePair.domain(),
            client.options.memoryBytes(),
            WARNINGS,
            Access.REMOTE_WRITE);
  }

  /** Returns the target for a request, if it gets one. {@link #release} takes it back. */
  @Nullable RemoteMemory offer(OutgoingCall<?> call) {
    if (offersLeft == 0 || offeredBytes + offerBytes > memory.budgetBytes / 2) {
      return null;
    }
    CallMemory.Block block = memory.takeIfFree(offerBytes);
    if (block == null) {
      return null;
    }
    call.replyBlock = block;
    call.offeredBytes = offerBytes;
    offeredBytes += offerBytes;
    return block.slice.remote();
  }

  void onAsk(OutgoingCall<?> call, int length) {
    if (!call.yieldsLease || call.wasAsked || length > call.maxReplyBytes) {
      throw FrameFormat.malformed("it had no reason to ask for " + length + " bytes of memory");
    }
    call.wasAsked = true;
    release(call);
    if (call.settled) {
      return; // its cancellation is on the way
    }
    CallMemory.Block block = memory.takeIfFree(length);
    if (block != null || length > memory.largestBytes) {
      grant(call, block);
    } else {
      LibraryThreads.prompt().execute(() -> grow(call, length));
    }
  }

  private void grow(OutgoingCall<?> call, int length) {
    try {
      CallMemory.Block block = memory.take(length);
      try (var _ = client.lock.hold()) {
        if (call.connection != null && !call.settled) {
          grant(call, block);
        } else if (block != null) {
          block.close();
        }
      }
    } catch (RuntimeException | Error e) {
      channel.abort(e);
    }
  }

  private void grant(OutgoingCall<?> call, CallMemory.@Nullable Block block) {
    call.replyBlock = block;
    channel.send(new CallFrame.Grant(call.slot, block == null ? null : block.slice.remote()));
  }

  /** Returns whether the server was given memory for a reply of this length. */
  static boolean hasRoom(OutgoingCall<?> call, int length) {
    return call.replyBlock != null && length <= call.replyBlock.slice.length();
  }

  void deliver(OutgoingCall<?> call, Body body, Finisher finisher) {
    LeasedReply lease;
    if (body.mode() == BodyMode.TRANSFER) {
      lease = new LeasedReply(requireNonNull(call.replyBlock), body.length());
      call.replyBlock = null;
      offerBytes = CallMemory.blockBytes(body.length());
      offersLeft = MAX_UNUSED_OFFERS;
    } else {
      offersLeft = Math.max(0, offersLeft - 1);
      lease = new LeasedReply(requireNonNull(body.bytes()));
    }
    client.succeed(call, lease, finisher);
    call.lease = lease;
  }

  /** Takes back what a call did not use. No transfer for it can come any more. */
  void release(OutgoingCall<?> call) {
    offeredBytes -= call.offeredBytes;
    call.offeredBytes = 0;
    if (call.replyBlock != null) {
      call.replyBlock.close();
      call.replyBlock = null;
    }
  }

  void close() {
    memory.close();
  }
}
