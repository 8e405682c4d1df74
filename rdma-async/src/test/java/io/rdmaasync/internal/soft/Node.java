package io.rdmaasync.internal.soft;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.CompletionChannel;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.Provider;
import io.rdmaasync.internal.provider.ProviderCq;
import io.rdmaasync.internal.provider.ProviderDomain;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.ProviderRegion;
import io.rdmaasync.internal.provider.ProviderSharedQueue;
import io.rdmaasync.internal.provider.QueuePairSpec;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Route;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.runtime.Cores;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/** A software device with one domain and one completion queue, driven without the engine. */
final class Node implements AutoCloseable {
  /** How two ends meet. */
  enum Way {
    IN_PROCESS(ConnectionInfo.Path.IN_PROCESS),
    SHARED_MEMORY(ConnectionInfo.Path.SHARED_MEMORY),
    TCP(ConnectionInfo.Path.TCP),
    BY_HAND_IN_PROCESS(ConnectionInfo.Path.IN_PROCESS),
    BY_HAND_SHARED_MEMORY(ConnectionInfo.Path.SHARED_MEMORY),
    BY_HAND_TCP(ConnectionInfo.Path.TCP);

    final ConnectionInfo.Path path;

    Way(ConnectionInfo.Path path) {
      this.path = path;
    }

    boolean inProcess() {
      return path == ConnectionInfo.Path.IN_PROCESS;
    }
  }

  record Done(long id, int status, int length, int flags, int immediate, int source, int lid) {}

  record Memory(MemorySegment bytes, ProviderRegion region) {
    Memory slice(long offset, long length) {
      return new Memory(bytes.asSlice(offset, length), region);
    }

    Memory withKeyOf(Memory other) {
      return new Memory(bytes, other.region);
    }

    Memory random(long seed) {
      byte[] data = new byte[(int) bytes.byteSize()];
      new Random(seed).nextBytes(data);
      bytes.copyFrom(MemorySegment.ofArray(data));
      return this;
    }

    boolean isZero() {
      return bytes.mismatch(MemorySegment.ofArray(new byte[(int) bytes.byteSize()])) < 0;
    }
  }

  record Pairs(ProviderQueuePair a, ProviderQueuePair b) {}

  final Provider device;
  final ProviderDomain domain;
  final CompletionChannel channel;
  final ProviderCq cq;

  private final List<ProviderQueuePair> pairs = new ArrayList<>();
  private final Completions polled = new Completions();
  private final Queue<Done> done = new ArrayDeque<>();

  Node(Way way) {
    this(way, new RingFolder(RingFolder.SHARED_MEMORY));
  }

  Node(Way way, RingFolder rings) {
    device =
        SoftProvider.open(
            DeviceOptions.defaults()
                .withInProcessPath(way.inProcess())
                .withSharedMemoryPath(way.path != ConnectionInfo.Path.TCP),
            rings);
    domain = device.createDomain();
    channel = device.createChannel();
    cq = channel.createCq(1 << 16, cause -> {});
  }

  Memory memory(long bytes, Access... access) {
    return register(Arena.ofAuto().allocate(bytes, 8), access);
  }

  Memory register(MemorySegment segment, Access... access) {
    return new Memory(segment, domain.register(segment, Set.of(access)));
  }

  ProviderQueuePair pair() {
    return pair(OptionalInt.empty(), null, QueuePairOptions.defaults());
  }

  ProviderQueuePair pair(OptionalInt qkey, ProviderSharedQueue shared, QueuePairOptions options) {
    return pair(qkey, shared, options, _ -> {});
  }

  ProviderQueuePair pair(
      OptionalInt qkey,
      ProviderSharedQueue shared,
      QueuePairOptions options,
      FaultListener faults) {
    var spec =
        new QueuePairSpec(qkey, cq, cq, shared, 256, shared == null ? 256 : 0, 4, 4, options);
    ProviderQueuePair pair = domain.createQueuePair(spec, faults);
    pairs.add(pair);
    return pair;
  }

  void close(ProviderQueuePair pair) {
    pairs.remove(pair);
    pair.close();
  }

  static Route route(Address peer) {
    return new Route(peer, 0, 0, 4096, 16);
  }

  static Address bind(ProviderQueuePair pair, Rendezvous.Role role, Address peer) {
    return pair.bind(new Rendezvous(role, InetAddress.getLoopbackAddress(), peer));
  }

  static Pairs connect(Way way, ProviderQueuePair a, ProviderQueuePair b) {
    boolean byHand = way.name().startsWith("BY_HAND");
    Address first = bind(a, byHand ? Rendezvous.Role.BY_HAND : Rendezvous.Role.CONNECTOR, null);
    Address second =
        byHand ? bind(b, Rendezvous.Role.BY_HAND, null) : bind(b, Rendezvous.Role.ACCEPTOR, first);
    b.connect(route(first));
    a.connect(route(second));
    // Shared memory is settled only when the two meet.
    while (way.path == ConnectionInfo.Path.SHARED_MEMORY && (isWaiting(a) || isWaiting(b))) {
      LockSupport.parkNanos(100_000);
    }
    assertThat(a.path()).isEqualTo(way.path);
    assertThat(b.path()).isEqualTo(way.path);
    return new Pairs(a, b);
  }

  private static boolean isWaiting(ProviderQueuePair pair) {
    return ((ReliablePair) pair).isWaiting();
  }

  static void receive(ReceiveChain chain, long id, Memory... slices) {
    chain.add(id);
    for (Memory slice : slices) {
      chain.slice(slice.bytes.address(), (int) slice.bytes.byteSize(), slice.region.localKey());
    }
    chain.post();
  }

  /** Posts a signalled request whose immediate is its id, and whose atomic operand is 1. */
  static void post(ProviderQueuePair pair, long id, Opcode opcode, Memory remote, Memory... local) {
    SendChain chain = pair.sends();
    chain.add(id, opcode, SendChain.SIGNALED, (int) id);
    for (Memory slice : local) {
      chain.slice(slice.bytes.address(), (int) slice.bytes.byteSize(), slice.region.localKey());
    }
    if (opcode.isAtomic()) {
      chain.atomic(remote.bytes.address(), remote.region.remoteKey(), 1, 7);
    } else if (remote != null) {
      chain.remote(remote.bytes.address(), remote.region.remoteKey());
    } else if (!opcode.isSend()) {
      chain.remote(0, 0);
    }
    chain.post();
  }

  static void send(ProviderQueuePair pair, long id, Memory... local) {
    post(pair, id, Opcode.SEND, null, local);
  }

  /** Sleeps until the next completion, as a poller does. */
  Done next() {
    while (done.isEmpty() && !poll()) {
      cq.arm();
      if (!poll() && !channel.wasStreaming()) {
        channel.await();
      }
      assertThat(Thread.interrupted()).as("interrupted while waiting for a completion").isFalse();
    }
    return done.remove();
  }

  Done expect(long id, int status) {
    Done next = next();
    assertThat(next.id() + " " + Status.name(next.status()))
        .isEqualTo(id + " " + Status.name(status));
    return next;
  }

  Done expect(long id) {
    return expect(id, Status.SUCCESS);
  }

  void expectNothing() throws InterruptedException {
    Thread.sleep(30);
    poll();
    assertThat(done).isEmpty();
  }

  /** Returns the next completion without sleeping, as a thread that polls in a wait does. */
  Done spin() {
    while (done.isEmpty() && !poll()) {
      Cores.offer();
    }
    return done.remove();
  }

  private boolean poll() {
    int count = cq.poll(polled);
    for (int i = 0; i < count; i++) {
      done.add(
          new Done(
              polled.id[i],
              polled.status[i],
              polled.length[i],
              polled.flags[i],
              polled.immediate[i],
              polled.sourceQueuePair[i],
              polled.sourceLid[i]));
    }
    return count > 0;
  }

  @Override
  public void close() {
    pairs.forEach(ProviderQueuePair::close);
    pairs.clear();
    cq.close();
    channel.close();
    domain.close();
    device.close();
  }
}
