package io.rdmaasync.internal.rpc;

import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.memory.HeldMemory;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.RdmaFuture;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The registered memory that a client's calls hold. The client's lock guards it. */
final class CallersMemory {
  /** Runs an action, which does not block, once some calls have all released their memory. */
  static final class Watch {
    private final Runnable action;

    /** It starts at 1 for the watch's maker, who counts down when the action may run. */
    private int left = 1;

    private Watch(List<OutgoingCall<?>> calls, Runnable action) {
      this.action = action;
      for (OutgoingCall<?> call : calls) {
        if (call.watches == null) {
          call.watches = new ArrayList<>();
        }
        call.watches.add(this);
        left++;
      }
    }

    void countDown() {
      if (--left == 0) {
        action.run();
      }
    }
  }

  /** Those who ask about the same bytes while the same calls hold them share one future. */
  private record Question(long address, long length, long newestHolder) {}

  private final Set<OutgoingCall<?>> holders = new HashSet<>();

  /** The holders that were cancelled or timed out, while their memory may still be used. */
  private final Set<OutgoingCall<?>> abandoned = new HashSet<>();

  private final Map<Question, Milestone<@Nullable Void>> questions = new HashMap<>();
  private long holds;

  /** Takes the call's holds, and returns false if some of its memory is closed. */
  boolean hold(OutgoingCall<?> call) {
    if (!call.hasMemory()) {
      return true;
    }
    call.holdNumber = ++holds;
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
    abandoned.remove(call);
    while (call.watches != null && !call.watches.isEmpty()) {
      call.watches.removeLast().countDown();
    }
  }

  void abandon(OutgoingCall<?> call) {
    abandoned.add(call);
  }

  /** Returns whether a late transfer of an abandoned call could still reach this call's memory. */
  boolean isInTheWayOf(OutgoingCall<?> call) {
    return !abandoned.isEmpty() && !abandonedOn(call).isEmpty();
  }

  /** Watches the abandoned calls that have any of this call's memory, which may include itself. */
  Watch watchAbandoned(OutgoingCall<?> call, Runnable action) {
    return new Watch(abandonedOn(call), action);
  }

  private List<OutgoingCall<?>> abandonedOn(OutgoingCall<?> call) {
    var found = new ArrayList<OutgoingCall<?>>();
    for (OutgoingCall<?> other : abandoned) {
      if ((call.requestMemory != null && uses(other, call.requestMemory.slice()))
          || (call.replyMemory != null && uses(other, call.replyMemory.slice()))) {
        found.add(other);
      }
    }
    return found;
  }

  CompletableFuture<Void> idle(MemorySlice memory) {
    var users = new ArrayList<OutgoingCall<?>>();
    long newest = 0;
    for (OutgoingCall<?> call : holders) {
      if (uses(call, memory)) {
        users.add(call);
        newest = Math.max(newest, call.holdNumber);
      }
    }
    if (users.isEmpty()) {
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
    new Watch(users, announce).countDown();
    questions.put(question, idle);
    return idle.forUsers();
  }

  private static boolean uses(OutgoingCall<?> call, MemorySlice memory) {
    return overlap(call.requestMemory, memory) || overlap(call.replyMemory, memory);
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
