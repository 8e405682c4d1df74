package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.Access;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Payload;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The steps of a worker that writes, reads or adds on its own part of the peer's memory. These
 * operations are called one-sided because the peer's CPU takes no part in them.
 */
record OneSidedSteps(
    Workload load, int worker, QueuePair queuePair, MemorySlice local, RemoteMemory remote) {
  private static final Payload READ_CONTENT = new Payload(0);

  /** Returns what the peer must be allowed to do. */
  static Access[] access(Workload load) {
    return load.verify() && load.operation() == OperationKind.WRITE
        ? new Access[] {Access.REMOTE_WRITE, Access.REMOTE_READ}
        : load.operation().remoteAccess();
  }

  /** Fills the memory that the peer will read with the pattern that {@code --verify} expects. */
  static void prepareTarget(Workload load, MemorySlice target) {
    if (load.operation() == OperationKind.READ || load.operation() == OperationKind.CALL) {
      READ_CONTENT.fillEach(target.segment(), load.stride());
    }
  }

  WorkerStep write(Payload payload) {
    if (!load.verify()) {
      MemorySlice source = localBuffer(0);
      RemoteMemory target = remoteBuffer(0);
      return _ -> queuePair.write(source, target);
    }
    // The peer is not told of a write, so this end reads it back to check it. A queue pair keeps
    // its order, so the read sees the write.
    return new WorkerStep() {
      @Override
      public CompletableFuture<Void> start(long n) {
        payload.fill(localBuffer(n).segment(), ReceivedIds.id(worker, n));
        var written = queuePair.write(localBuffer(n), remoteBuffer(n));
        var readBack = queuePair.read(readBackBuffer(n), remoteBuffer(n));
        return written.thenCompose(_ -> readBack);
      }

      @Override
      public boolean finish(long n, @Nullable Object result) {
        payload.check(readBackBuffer(n).segment(), ReceivedIds.id(worker, n));
        return true;
      }
    };
  }

  WorkerStep read() {
    if (!load.verify()) {
      MemorySlice target = localBuffer(0);
      RemoteMemory source = remoteBuffer(0);
      return _ -> queuePair.read(target, source);
    }
    return new WorkerStep() {
      @Override
      public CompletableFuture<Void> start(long n) {
        localBuffer(n).segment().fill((byte) n);
        return queuePair.read(localBuffer(n), remoteBuffer(n));
      }

      @Override
      public boolean finish(long n, @Nullable Object result) {
        READ_CONTENT.check(localBuffer(n).segment(), load.offset(worker, n) / load.stride());
        return true;
      }
    };
  }

  /** Adds 1 to the worker's counter, which earlier passes have left at {@code first}. */
  WorkerStep fetchAndAdd(long first) {
    RemoteMemory word = remoteBuffer(0);
    return new WorkerStep() {
      @Override
      public CompletableFuture<Long> start(long n) {
        return queuePair.fetchAndAdd(word, 1);
      }

      @Override
      public boolean finish(long n, @Nullable Object result) {
        if (load.verify() && !Long.valueOf(first + n).equals(result)) {
          throw Payload.failure("a fetch-and-add found " + result + ", not " + (first + n));
        }
        return true;
      }
    };
  }

  private MemorySlice localBuffer(long n) {
    return local.slice(load.offset(worker, n), load.size());
  }

  private MemorySlice readBackBuffer(long n) {
    return local.slice(load.bufferBytes() + load.offset(worker, n), load.size());
  }

  private RemoteMemory remoteBuffer(long n) {
    return remote.slice(load.offset(worker, n), load.size());
  }
}
