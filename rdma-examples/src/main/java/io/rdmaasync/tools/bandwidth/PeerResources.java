package io.rdmaasync.tools.bandwidth;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Access;
import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Payload;
import io.rdmaasync.tools.measure.ReadTargets;
import io.rdmaasync.tools.peer.CallLink;
import io.rdmaasync.tools.peer.Peer;
import io.rdmaasync.tools.peer.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The queue pairs and the memory that one workload needs for one peer. */
final class PeerResources implements PeerLink, AutoCloseable {
  private static final RemoteMemory NOTHING = RemoteMemory.of(0, 0, 0);

  private final Workload load;
  private final Peer peer;
  private final Device device;
  private final boolean server;
  private final boolean completionMeansDelivery;
  private final MemoryRegion source;
  private final MemoryRegion target;
  private final long[] earlierMessages;
  private final List<QueuePair> queuePairs = new ArrayList<>();
  private RemoteMemory remote = NOTHING;
  private List<TwoSidedSteps> outgoing = List.of();
  private List<TwoSidedSteps> incoming = List.of();
  private @Nullable CallLink calls;

  /**
   * {@link #awaitDelivery} reads the peer's copy of this byte into ours. Its value means nothing.
   */
  private @Nullable MemoryRegion deliveryProbe;

  private RemoteMemory peersDeliveryProbe = NOTHING;

  /** Allocates the memory: {@code source} for this end's workers, {@code target} for the peer's. */
  PeerResources(Workload load, Session session, Peer peer) {
    this.load = load;
    this.peer = peer;
    device = session.device();
    server = session.server();
    completionMeansDelivery = device.info().supports(Feature.COMPLETION_MEANS_DELIVERY);
    earlierMessages = new long[load.workers()];
    long sourceBytes = initiates() ? load.initiatorBytes() : 1;
    source =
        load.operation() == OperationKind.CALL && initiates()
            ? device.allocate(sourceBytes, Access.REMOTE_WRITE)
            : ReadTargets.allocate(device, sourceBytes);
    try {
      target =
          responds()
              ? device.allocate(load.bufferBytes(), OneSidedSteps.access(load))
              : device.allocate(1);
    } catch (RuntimeException e) {
      source.close();
      throw e;
    }
    // Pages that were never written may all map to one page of zeros, which is unfairly fast to
    // read.
    source.segment().fill((byte) 0x5a);
    if (responds()) {
      OneSidedSteps.prepareTarget(load, target);
    }
  }

  void connect(
      Session session, List<QueuePairOptions> options, UnaryOperator<QueuePair> interceptor) {
    if (load.operation() == OperationKind.CALL) {
      var steps = new CallSteps(load, target);
      calls = CallLink.open(session, peer, options, steps.limits(), steps);
      queuePairs.add(calls.queuePair());
      return;
    }
    peer.openQueuePairs(options).forEach(queuePair -> queuePairs.add(interceptor.apply(queuePair)));
    if (!completionMeansDelivery) {
      deliveryProbe = device.allocate(1, Access.REMOTE_READ, Access.REMOTE_WRITE);
      peersDeliveryProbe = peer.exchange(deliveryProbe.remote());
    }

    if (load.operation() != OperationKind.SEND) {
      remote = peer.exchange(responds() ? target.remote() : NOTHING);
      if (initiates() && remote.length() != load.bufferBytes()) {
        throw new IllegalArgumentException("the peer's memory does not fit the agreed settings");
      }
    }
  }

  private boolean initiates() {
    return load.initiates(server);
  }

  private boolean responds() {
    return load.initiates(!server);
  }

  ConnectionInfo connection() {
    return queuePairs.getFirst().connection();
  }

  @Override
  public WorkerGroup initiators(Payload payload) {
    outgoing = twoSided(source, payload);
    return new WorkerGroup(
        initiates() ? load.workers() : 0, load.depth(), worker -> step(worker, payload));
  }

  @Override
  public WorkerGroup receivers(Payload payload) {
    incoming = twoSided(target, payload);
    return new WorkerGroup(
        responds() && !incoming.isEmpty() ? load.workers() : 0,
        load.receiveDepth(),
        worker -> incoming.get(worker % load.qps()).receiver(worker));
  }

  /** Returns each queue pair's steps for a pass. There are none unless the operation is a send. */
  private List<TwoSidedSteps> twoSided(MemoryRegion memory, Payload payload) {
    return load.operation() != OperationKind.SEND
        ? List.of()
        : queuePairs.stream().map(each -> new TwoSidedSteps(each, load, memory, payload)).toList();
  }

  /** Returns what one of this end's workers repeats in a pass. */
  private WorkerStep step(int worker, Payload payload) {
    int q = worker % load.qps();
    Supplier<OneSidedSteps> oneSided =
        () -> new OneSidedSteps(load, worker, queuePairs.get(q), source, remote);
    return switch (load.operation()) {
      case SEND -> outgoing.get(q).sender(worker);
      case WRITE -> oneSided.get().write(payload);
      case READ -> oneSided.get().read();
      case ATOMIC -> oneSided.get().fetchAndAdd(earlierMessages[worker]);
      case CALL ->
          new CallSteps(load, source).caller(requireNonNull(calls).client(q), worker, payload);
    };
  }

  @Override
  public void endPass(PassTotals done) {
    // An atomic's counter keeps its value between passes.
    for (int w = 0; w < earlierMessages.length; w++) {
      earlierMessages[w] += done.messages(w);
    }
    for (int q = 0; q < outgoing.size(); q++) {
      outgoing.get(q).sendEnd(load.workersOn(q));
    }
  }

  @Override
  public void requireAll(PassTotals sent) {
    for (int w = 0; w < load.workers(); w++) {
      incoming.get(w % load.qps()).requireAll(w, sent.messages(w));
    }
  }

  /**
   * On iWARP a completion means only that the data has left, but a read is answered after all that
   * went before it.
   */
  @Override
  public boolean awaitDelivery() {
    MemoryRegion into = deliveryProbe;
    if (into == null) {
      return false;
    }
    // The read has one byte, because Soft-iWARP ends the connection if an empty read arrives while
    // it is sending.
    queuePairs.stream()
        .map(queuePair -> queuePair.read(into, peersDeliveryProbe))
        .toList()
        .forEach(peer::await);
    return true;
  }

  @Override
  public void close() {
    if (calls != null) {
      calls.close();
    }
    queuePairs.forEach(QueuePair::close);
    source.close();
    target.close();
    if (deliveryProbe != null) {
      deliveryProbe.close();
    }
    // The next point of a sweep may need this memory.
    source.closed().join();
    target.closed().join();
  }
}
