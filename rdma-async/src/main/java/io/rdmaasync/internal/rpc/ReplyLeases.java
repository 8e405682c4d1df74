package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import io.rdmaasync.internal.rpc.CallFrame.BodyMode;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.LimitedLog;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Finds memory for the leased replies of one connection. The server asks for it once it knows a
 * reply's length, so a call whose handler still runs holds none. The client's lock guards it.
 */
final class ReplyLeases {
  private static final LimitedLog WARNINGS =
      new LimitedLog(LoggerFactory.getLogger(CallClient.class), Level.WARN, 10);

  private final ClientCore client;
  private final CallChannel channel;
  private final CallMemory memory;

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

  void onAsk(OutgoingCall<?> call, int length) {
    if (!call.yieldsLease || call.wasAsked || length > call.maxReplyBytes) {
      throw FrameFormat.malformed("it had no reason to ask for " + length + " bytes of memory");
    }
    call.wasAsked = true;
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
    } else {
      lease = new LeasedReply(requireNonNull(body.bytes()));
    }
    client.succeed(call, lease, finisher);
    call.lease = lease;
  }

  /** Takes back what a call did not use. No transfer for it can come any more. */
  void release(OutgoingCall<?> call) {
    if (call.replyBlock != null) {
      call.replyBlock.close();
      call.replyBlock = null;
    }
  }

  void close() {
    memory.close();
  }
}
