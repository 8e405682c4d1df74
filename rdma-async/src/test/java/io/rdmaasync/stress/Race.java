package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.inBackground;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Access;
import io.rdmaasync.BufferPool;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.DatagramQueuePair;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.Received;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.SharedReceiveQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;

/**
 * One connection whose two sides post, cancel and time out on several threads, while all that they
 * are made of closes in a random order. The seed fixes what each thread does, but not the timing.
 */
final class Race {
  static final int CELL_BYTES = 16 << 10;
  static final byte READABLE = 101;

  private static final int RACERS = 4;

  final Ledger ledger;
  final boolean abandonsReceives;
  final int lingerMicros;

  private final SplittableRandom random;
  private final Arena arena = Arena.ofAuto();
  private final List<Runnable> closes = new ArrayList<>();

  Race(long seed, int lingerMicros, Map<String, Integer> outcomes) {
    this.random = new SplittableRandom(seed);
    this.ledger = new Ledger(outcomes);
    this.abandonsReceives = random.nextInt(4) == 0;
    this.lingerMicros = lingerMicros;
  }

  void run(DeviceOptions options, InetAddress address, int steps) {
    var client = new Side(options, address);
    var server = new Side(options, address);
    try {
      connect(client, server, address);
      awaitAll(prepare(client, server, steps).stream().map(this::start).toList());
    } finally {
      awaitAll(List.of(inBackground(client.device::close), inBackground(server.device::close)));
    }
    ledger.awaitAll();
    ledger.verify();
    client.verify();
    server.verify();
  }

  private void connect(Side client, Side server, InetAddress address) {
    try (var acceptor =
        Acceptor.bind(server.domain, new InetSocketAddress(address, 0), server.options)) {
      client.adopt(
          await(Connector.to(client.domain, acceptor.localAddress(), client.options).connect()));
      server.adopt(await(acceptor.accept()));
    }
  }

  private List<Racer> prepare(Side client, Side server, int steps) {
    var racers = new ArrayList<Racer>();
    for (int i = 0; i < RACERS; i++) {
      boolean even = i % 2 == 0;
      var racer =
          new Racer(
              this, even ? client : server, even ? server : client, arena, steps, random.split());
      racers.add(racer);
      closesLater(racer.region);
    }
    int calm = random.nextInt(steps);
    for (Runnable close : closes) {
      for (int times = random.nextInt(3); times > 0; times--) {
        racers.get(random.nextInt(RACERS)).closeAt(random.nextInt(calm, steps), close);
      }
    }
    return racers;
  }

  private CompletableFuture<Void> start(Racer racer) {
    Executor threads =
        random.nextBoolean() ? Thread::startVirtualThread : Thread.ofPlatform().daemon()::start;
    return CompletableFuture.runAsync(racer, threads);
  }

  private void closesLater(MemoryRegion region) {
    closes.add(region::close);
    ledger.expect("region.closed", region.closed(), (_, error) -> assertThat(error).isNull());
  }

  /** One end, with one of everything that can be closed. */
  final class Side {
    final Device device;
    final ProtectionDomain domain;
    final BufferPool pool;
    final ConnectionOptions options;
    QueuePair queuePair;
    DatagramQueuePair datagrams;
    DatagramQueuePair.AddressHandle toItself;

    private final MemoryRegion exported;
    private final Set<Long> drawn = ConcurrentHashMap.newKeySet();
    private SharedReceiveQueue shared;
    private volatile MemorySegment exportedWhenClosed;

    Side(DeviceOptions deviceOptions, InetAddress address) {
      device = Device.open(deviceOptions.withPoller(pollerOptions()));
      domain = random.nextBoolean() ? device : device.createDomain();
      pool = domain.createPool(PoolOptions.defaults().withBudgetBytes(2 * CELL_BYTES));
      closes.addAll(List.of(device::close, domain::close, pool::close, device.poller()::close));
      options = ConnectionOptions.defaults().withQueuePair(queuePairOptions());

      MemorySegment bytes = arena.allocate(2 * CELL_BYTES + 8, 8);
      bytes.asSlice(0, CELL_BYTES).fill(READABLE);
      exported =
          domain.register(
              bytes,
              device.info().supports(Feature.ATOMICS)
                  ? Access.values()
                  : new Access[] {Access.REMOTE_READ, Access.REMOTE_WRITE});
      closes.add(exported::close);
      ledger.expect(
          "closed of an exported region",
          exported.closed(),
          (_, _) -> exportedWhenClosed = MemorySegment.ofArray(bytes.toArray(JAVA_BYTE)));

      if (device.info().supports(Feature.DATAGRAMS)) {
        datagrams = domain.createDatagramQueuePair(1, QueuePairOptions.defaults().withSendDepth(2));
        toItself = await(datagrams.createAddressHandle(datagrams.endpoint(address)));
        closes.addAll(List.of(datagrams::close, toItself::close));
      }
    }

    private PollerOptions pollerOptions() {
      var defaults = PollerOptions.defaults();
      return switch (random.nextInt(4)) {
        case 0 -> defaults.withIdle(PollerOptions.Idle.SLEEP);
        case 1 -> defaults.withCompletionExecutor(Thread::startVirtualThread);
        default -> defaults;
      };
    }

    private QueuePairOptions queuePairOptions() {
      var chosen =
          QueuePairOptions.defaults()
              .withSendDepth(random.nextInt(2, 9))
              .withReceiveDepth(random.nextInt(1, 9))
              .withBacklogLimit(random.nextInt(4, 60));
      if (random.nextBoolean()) {
        var poller = device.createPoller(pollerOptions());
        var queue = poller.createCompletionQueue(8);
        closes.addAll(List.of(poller::close, queue::close));
        chosen =
            random.nextBoolean()
                ? chosen.withSendCompletionQueue(queue)
                : chosen.withReceiveCompletionQueue(queue);
      }
      if (random.nextInt(3) == 0 && device.info().supports(Feature.SHARED_RECEIVE_QUEUES)) {
        shared = domain.createSharedReceiveQueue(random.nextInt(1, 9));
        closes.add(shared::close);
        chosen = chosen.withSharedReceiveQueue(shared);
      }
      return chosen;
    }

    void adopt(QueuePair connected) {
      queuePair = connected;
      Duration timeout = Duration.ofMillis(random.nextInt(20));
      closes.add(connected::close);
      closes.add(() -> ledger.expect("shutdown", connected.shutdown(timeout)));
      ledger.expect("closed", connected.closed(), (_, error) -> assertThat(error).isNull());
    }

    CompletableFuture<? extends Received> recv(LocalMemory buffer) {
      return shared == null ? queuePair.recv(buffer) : shared.recv(buffer);
    }

    RemoteMemory readable() {
      return exported.remote().slice(0, CELL_BYTES);
    }

    RemoteMemory writable() {
      return exported.remote().slice(CELL_BYTES, CELL_BYTES);
    }

    RemoteMemory word() {
      return exported.remote().slice(2 * CELL_BYTES, 8);
    }

    void drew(long oldValue) {
      assertThat(drawn.add(oldValue)).as("%d is drawn for the first time", oldValue).isTrue();
    }

    void verify() {
      MemorySegment bytes = exported.segment();
      assertThat(bytes.mismatch(exportedWhenClosed)).as("a change after closing").isEqualTo(-1);
      for (byte written : bytes.asSlice(CELL_BYTES, CELL_BYTES).toArray(JAVA_BYTE)) {
        if (written == Ledger.POISON) {
          throw new AssertionError("a write took bytes from a buffer that had been handed back");
        }
      }
    }
  }
}
