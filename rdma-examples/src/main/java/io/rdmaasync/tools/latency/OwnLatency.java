package io.rdmaasync.tools.latency;

import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.CallLink;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.sweep.Pass;
import io.rdmaasync.tools.sweep.SessionEnd;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The queue pair and the buffers for one message size, in a session. */
final class OwnLatency extends SessionEnd {
  private final LatencyFlags flags;
  private final OperationKind operation;
  private final long size;
  private final QueuePair queuePair;
  private final MemoryRegion memory;
  private final @Nullable CallLink calls;

  private LatencyLoop loop = LatencyLoop.idle();

  OwnLatency(Session session, LatencyFlags flags, OperationKind operation, long size) {
    super(session, flags);
    this.flags = flags;
    this.operation = operation;
    this.size = size;
    QueuePairOptions options = flags.path(size);
    if (operation == OperationKind.CALL) {
      memory = LatencyContext.allocateForCalls(session.device(), session.server(), size);
      calls = CallLatencyLoop.connect(session, options, size, memory);
      queuePair = calls.queuePair();
    } else {
      calls = null;
      queuePair = session.peer().openQueuePairs(List.of(options)).getFirst();
      memory = LatencyContext.allocate(session.device(), operation, size);
    }
  }

  @Override
  public Ready connect(UnaryOperator<QueuePair> interceptor, WarmUp.Pass together)
      throws InterruptedException, ExecutionException {
    var context =
        new LatencyContext(
            session.server(),
            interceptor.apply(queuePair),
            memory,
            swapFirstBuffers(),
            size,
            flags.verify());
    if (calls == null) {
      loop = LatencyLoop.of(operation, context);
    } else if (!session.server()) {
      loop = new CallLatencyLoop(context, calls.client(0));
    }
    var settings =
        new Fields().put(Key.VERIFIED, flags.verify()).put(Key.CALLBACKS, flags.callbacks());
    return new Ready(warmUp(together), settings, queuePair.connection(), flags::limit);
  }

  /**
   * Gives the peer this end's first buffer, and returns the peer's. Sends and calls need neither.
   */
  private RemoteMemory swapFirstBuffers() {
    if (operation == OperationKind.SEND || operation == OperationKind.CALL) {
      return RemoteMemory.of(0, 0, 0);
    }
    RemoteMemory remote = session.peer().exchange(memory.slice(0, size).remote());
    if (remote.length() != size) {
      throw new IllegalArgumentException("the peer's memory does not fit the agreed settings");
    }
    return remote;
  }

  @Override
  protected Pass newPass() {
    return new LatencyPass(session, loop, flags.callbacks());
  }

  @Override
  public void close() {
    if (calls != null) {
      calls.close();
    }
    queuePair.close();
    memory.close();
    memory.closed().join();
  }
}
