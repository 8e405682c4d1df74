package io.rdmaasync.internal.engine;

import io.rdmaasync.Batch;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.memory.Hold;
import io.rdmaasync.internal.memory.MemoryRules;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.queue.BatchOperation;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.StackRoom;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Collects and checks the requests of a {@link Batch}. */
final class BatchBuilder implements Batch {
  private final QueuePairHandle queuePair;
  private final QueuePairCore core;
  private final List<BatchOperation.Request> requests = new ArrayList<>();
  private volatile @Nullable Prepared prepared;

  /** What every submission of the same requests shares. */
  private static final class Prepared {
    final BatchOperation.Request[] requests;
    final AbstractLocalMemory held;
    final int signals;
    final @Nullable RdmaException refusal;

    Prepared(List<BatchOperation.Request> list, QueuePairHandle queuePair) {
      var holds = new ArrayList<Hold>();
      long bytes = 0;
      int early = 0;
      RdmaException firstRefusal = null;
      requests = list.toArray(BatchOperation.Request[]::new);
      for (int i = 0; i < requests.length; i++) {
        BatchOperation.Request request = requests[i];
        holds.add(request.memory().hold);
        bytes += request.memory().length;
        early += i < requests.length - 1 && (request.flags() & SendChain.SIGNALED) != 0 ? 1 : 0;
        firstRefusal = firstRefusal != null ? firstRefusal : queuePair.refusalOf(request.opcode());
      }
      held = AbstractLocalMemory.holding(Hold.all(holds), bytes);
      signals = early + 1;
      refusal = firstRefusal;
    }
  }

  BatchBuilder(QueuePairHandle queuePair) {
    this.queuePair = queuePair;
    this.core = queuePair.resource;
  }

  @Override
  public Batch send(LocalMemory message) {
    return add(Opcode.SEND, core.sendRules.check(message, false), null, 0, 0, 0);
  }

  @Override
  public Batch sendWithImmediate(LocalMemory message, int immediate) {
    return add(
        Opcode.SEND_WITH_IMMEDIATE, core.sendRules.check(message, false), null, immediate, 0, 0);
  }

  @Override
  public Batch write(LocalMemory source, RemoteMemory target) {
    return add(Opcode.WRITE, core.sendRules.check(source, target, false), target, 0, 0, 0);
  }

  @Override
  public Batch writeWithImmediate(LocalMemory source, RemoteMemory target, int immediate) {
    return add(
        Opcode.WRITE_WITH_IMMEDIATE,
        core.sendRules.check(source, target, false),
        target,
        immediate,
        0,
        0);
  }

  @Override
  public Batch read(LocalMemory target, RemoteMemory source) {
    return add(Opcode.READ, core.sendRules.check(target, source, true), source, 0, 0, 0);
  }

  @Override
  public Batch fetchAndAdd(MemorySlice oldValue, RemoteMemory target, long delta) {
    return add(Opcode.FETCH_AND_ADD, word(oldValue), MemoryRules.checkWord(target), 0, delta, 0);
  }

  @Override
  public Batch compareAndSwap(
      MemorySlice oldValue, RemoteMemory target, long expected, long replacement) {
    return add(
        Opcode.COMPARE_AND_SWAP,
        word(oldValue),
        MemoryRules.checkWord(target),
        0,
        expected,
        replacement);
  }

  @Override
  public int size() {
    return requests.size();
  }

  @Override
  public CompletableFuture<Void> submit() {
    StackRoom.forCall();
    if (requests.isEmpty()) {
      return RdmaFuture.done();
    }
    Prepared ready = prepared;
    if (ready == null) {
      ready = new Prepared(requests, queuePair);
      prepared = ready;
    }
    return queuePair.start(
        new BatchOperation(core.sends, ready.held, ready.requests, ready.signals), ready.refusal);
  }

  private AbstractLocalMemory word(MemorySlice oldValue) {
    if (oldValue.length() != Long.BYTES) {
      throw new IllegalArgumentException(
          "the old value needs a slice of 8 bytes, not " + oldValue.length());
    }
    return core.sendRules.check(oldValue, true);
  }

  private Batch add(
      Opcode opcode,
      AbstractLocalMemory memory,
      @Nullable RemoteMemory remote,
      int immediate,
      long addOrExpected,
      long replacement) {
    if (requests.size() == core.sends.depth) {
      throw new IllegalArgumentException(
          "a batch holds at most the send depth of "
              + core.sends.depth
              + " operations; split it, or raise QueuePairOptions.withSendDepth if the device allows");
    }
    int flags = core.flags(opcode, memory);
    if (opcode.fills()
        && !core.domain.device.info.supports(DeviceInfo.Feature.COMPLETION_MEANS_DELIVERY)) {
      flags |=
          SendChain.SIGNALED; // there, a later request may complete before this one's bytes land
    }
    requests.add(
        new BatchOperation.Request(
            opcode,
            flags,
            memory,
            remote == null ? 0 : remote.address(),
            remote == null ? 0 : remote.key(),
            immediate,
            addOrExpected,
            replacement));
    prepared = null;
    return this;
  }
}
