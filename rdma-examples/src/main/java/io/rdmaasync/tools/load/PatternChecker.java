package io.rdmaasync.tools.load;

import io.rdmaasync.Access;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.Received;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.report.Fields;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The target of one direction. It compares each write with the pattern, and then tells the {@link
 * PatternWriter} that the buffer may be written again.
 */
final class PatternChecker {
  private final LoadPort port;
  private final QueuePair queuePair;
  private final WriteSchedule schedule;
  private final Console console;
  private final MemoryRegion targets;
  private final MemoryRegion notice;
  private final Queue<CompletableFuture<Received>> notices = new ArrayDeque<>();
  private long checked;
  private volatile long corrupt;
  private @Nullable String firstError;

  PatternChecker(LoadPort port, QueuePair queuePair, WriteSchedule schedule, Console console) {
    this.port = port;
    this.queuePair = queuePair;
    this.schedule = schedule;
    this.console = console;
    targets = port.allocate(schedule.regionBytes(), Access.REMOTE_WRITE);
    notice = port.allocate(1);
    for (int i = 0; i < WriteSchedule.BUFFERS; i++) {
      notices.add(queuePair.recv(notice));
    }
  }

  RemoteMemory targets() {
    return targets.remote();
  }

  long corruptSoFar() {
    return corrupt;
  }

  /** Serves the {@link PatternWriter} until it ends the run, and describes what it found. */
  Fields run(boolean onlyAtEnd) {
    long pass = 0;
    for (; notices.remove().join().length() == 0; pass++) {
      if (!onlyAtEnd) {
        check(pass);
      }
      notices.add(queuePair.recv(notice));
      queuePair.send(LocalMemory.empty()).join();
    }
    for (long last = Math.max(0, pass - WriteSchedule.BUFFERS); onlyAtEnd && last < pass; last++) {
      check(last);
    }
    return new Fields()
        .put("target_device", port.info().name())
        .put("target_port", port.info().port())
        .put("passed", corrupt == 0 && checked > 0)
        .put("checked_messages", checked)
        .put("corrupt_messages", corrupt)
        .put("first_corruption", firstError);
  }

  private void check(long pass) {
    var target = targets.segment().asSlice(schedule.targetOffset(pass), schedule.bytes());
    checked++;
    Prbs32.check(target, schedule.patternStart() + schedule.sourceOffset(pass))
        .ifPresent(mismatch -> found(pass, mismatch));
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // one thread counts, and others only look
  private void found(long pass, Prbs32.Mismatch wrong) {
    if (corrupt++ == 0) {
      firstError =
          "byte %s of write %s is 0x%02x, not 0x%02x"
              .formatted(wrong.offset(), pass + 1, wrong.found(), wrong.expected());
      console.note("Corruption at " + port + ": " + firstError);
    }
  }
}
