package io.rdmaasync.internal.rpc;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Writes a reply that is not in registered memory, through a block of the server's. A long one goes
 * through the block's two halves in turn, so that one is filled while the other is written, and a
 * reply of any size needs little memory. Only the call's own thread uses it.
 */
final class StagedReply {
  static final int MAX_BLOCK_BYTES = 1 << 20;

  /** The reply's bytes. */
  interface Source<E extends Exception> {
    void copy(int offset, MemorySegment target) throws E;
  }

  enum Outcome {
    /** The reply was written, or dropped as the call was cancelled. */
    ANSWERED,
    /** Another thread answered first. */
    TOO_LATE,
    /** One of the ends had no memory for it. */
    NEEDS_COPY
  }

  private final IncomingCall call;
  private final CallMemory.Block block;
  private final int length;

  /** The writes from the two halves, which may still be under way. */
  private final @Nullable CompletableFuture<?>[] writes = new CompletableFuture<?>[2];

  private StagedReply(IncomingCall call, CallMemory.Block block, int length) {
    this.call = call;
    this.block = block;
    this.length = length;
  }

  /** If the source throws, the call has no answer yet. */
  static <E extends Exception> Outcome write(IncomingCall call, int length, Source<E> source)
      throws E {
    ServerConnection connection = call.connection;
    int bytes = Math.min(length, connection.maxStagedBytes);
    try (var block = bytes == 0 ? null : connection.server.memory.take(bytes)) {
      if (block == null) {
        return Outcome.NEEDS_COPY;
      }
      var reply = new StagedReply(call, block, length);
      try {
        return reply.writePieces(source);
      } finally {
        reply.awaitWrite(0);
        reply.awaitWrite(1);
      }
    }
  }

  private <E extends Exception> Outcome writePieces(Source<E> source) throws E {
    int blockBytes = (int) block.slice.length();
    int pieceBytes = length == blockBytes ? length : blockBytes / 2;
    // The client finds its memory while the first piece is filled.
    call.askForTarget(length);
    for (int offset = 0, half = 0; ; offset += pieceBytes, half ^= 1) {
      int bytes = Math.min(pieceBytes, length - offset);
      MemorySlice piece = block.slice.slice((long) half * pieceBytes, bytes);
      awaitWrite(half);
      source.copy(offset, piece.segment());
      RemoteMemory target = call.awaitTarget(length);
      if (target == null && call.isRunning()) {
        return Outcome.NEEDS_COPY;
      }
      if (target != null) {
        writes[half] = call.write(piece, target.slice(offset, bytes));
      }
      if (offset + bytes == length || !call.isRunning()) {
        var answer = new CallFrame.Reply(call.request.slot(), Body.transferred(length));
        return call.answer(answer, null, null) ? Outcome.ANSWERED : Outcome.TOO_LATE;
      }
    }
  }

  private void awaitWrite(int half) {
    CompletableFuture<?> write = writes[half];
    if (write != null && call.awaitClient(write) != null) {
      block.spoil();
    }
    writes[half] = null;
  }
}
