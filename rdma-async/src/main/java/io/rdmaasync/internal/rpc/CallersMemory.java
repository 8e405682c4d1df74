package io.rdmaasync.internal.rpc;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.memory.HeldMemory;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.RdmaFuture;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The registered memory that a client's calls hold. The client's lock guards it. */
final class CallersMemory {
  /**
   * The key of an {@code idle} future. Callers share one if they ask about the same bytes, held by
   * the same calls.
   */
  private record Question(long address, long length, long newestHolder) {}

  private final HeldRanges holders = new HeldRanges();
  private final Map<Question, Milestone<@Nullable Void>> questions = new HashMap<>();

  /** Takes the call's holds, and returns false if some of its memory is closed. */
  boolean hold(OutgoingCall<?> call) {
    if (!call.hasMemory()) {
      return true;
    }
    holders.add(call);
    return (call.requestMemory == null || call.requestMemory.take())
        && (call.replyMemory == null || call.replyMemory.take());
  }

  /** Releases what the call still holds. */
  void release(OutgoingCall<?> call) {
    if (!call.hasMemory()) {
      return;
    }
    if (call.requestMemory != null) {
      call.requestMemory.release();
    }
    if (call.replyMemory != null) {
      call.replyMemory.release();
    }
    holders.remove(call);
    AbandonedCalls.remove(call);
  }

  CompletableFuture<Void> idle(MemorySlice memory) {
    long newest = holders.newestHolderOf(memory);
    if (newest == 0) {
      return RdmaFuture.done();
    }
    var question = new Question(HeldMemory.addressOf(memory), memory.length(), newest);
    Milestone<@Nullable Void> known = questions.get(question);
    if (known != null) {
      return known.forUsers();
    }
    var idle = new Milestone<@Nullable Void>(() -> "idle of " + memory);
    Runnable announce =
        () -> {
          questions.remove(question);
          idle.complete(null);
        };
    var watch = new Watch(announce);
    holders.watch(memory, watch);
    watch.countDown();
    questions.put(question, idle);
    return idle.forUsers();
  }
}
