package io.rdmaasync.internal.rpc;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.memory.HeldMemory;
import io.rdmaasync.internal.runtime.Milestone;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The registered memory that a client's calls hold. The client's lock guards it. */
final class CallersMemory {
  /** Each call that holds memory, and what finishes when it lets go. */
  private final IdentityHashMap<OutgoingCall<?>, CompletableFuture<Boolean>> holders =
      new IdentityHashMap<>();

  /** Takes all of the call's holds, or none if some of its memory is closed. */
  boolean hold(OutgoingCall<?> call) {
    HeldMemory request = call.requestMemory;
    HeldMemory reply = call.replyMemory;
    if (request == null && reply == null) {
      return true;
    }
    holders.put(call, new CompletableFuture<>());
    if ((request == null || request.take()) && (reply == null || reply.take())) {
      return true;
    }
    release(call);
    return false;
  }

  void release(OutgoingCall<?> call) {
    HeldMemory request = call.requestMemory;
    HeldMemory reply = call.replyMemory;
    if (request == null && reply == null) {
      return;
    }
    if (request != null) {
      request.release();
    }
    if (reply != null) {
      reply.release();
    }
    CompletableFuture<Boolean> released = holders.remove(call);
    if (released != null) {
      released.complete(true);
    }
  }

  CompletableFuture<Void> idle(MemorySlice memory) {
    MemorySegment bytes = memory.segment();
    var awaited = new ArrayList<CompletableFuture<?>>();
    holders.forEach(
        (call, released) -> {
          if (overlap(bytes, call.requestMemory) || overlap(bytes, call.replyMemory)) {
            awaited.add(released);
          }
        });
    return Milestone.at(
            CompletableFuture.allOf(awaited.toArray(CompletableFuture<?>[]::new)),
            () -> "idle of " + memory)
        .forUsers();
  }

  private static boolean overlap(MemorySegment bytes, @Nullable HeldMemory held) {
    return held != null && bytes.asOverlappingSlice(held.slice().segment()).isPresent();
  }
}
