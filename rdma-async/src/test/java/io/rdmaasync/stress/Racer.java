package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Bytes.rightsToReadInto;
import static io.rdmaasync.stress.Race.CELL_BYTES;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.BufferPool;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.Received;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/** One thread of a {@link Race}. Each of its operations gets a cell that no other ever uses. */
final class Racer implements Runnable {
  private static final int[] LENGTHS = {1, 48, 1000, CELL_BYTES};
  private static final int DATAGRAM_BYTES = 200;

  private final Race race;
  private final Race.Side side;
  private final Race.Side peer;
  private final Ledger ledger;
  private final boolean readsNeedNoRight;
  private final boolean gathers;
  private final SplittableRandom random;
  private final List<List<Runnable>> closesByStep = new ArrayList<>();
  private int cellsUsed;
  private CompletableFuture<?> latest = CompletableFuture.completedFuture(null);

  /** In the race's own arena, so that it can be inspected after it has closed. */
  final MemoryRegion region;

  Racer(
      Race race, Race.Side side, Race.Side peer, Arena arena, int steps, SplittableRandom random) {
    this.race = race;
    this.side = side;
    this.peer = peer;
    this.ledger = race.ledger;
    this.random = random;
    for (int i = 0; i < steps; i++) {
      closesByStep.add(new ArrayList<>());
    }
    readsNeedNoRight = rightsToReadInto(side.domain).length == 0;
    gathers = side.domain.device().info().limits().slices() > 1;
    // Closing a region with remote access takes the key from under its operations.
    Access[] access =
        random.nextInt(3) == 0 ? new Access[] {Access.REMOTE_WRITE} : rightsToReadInto(side.domain);
    region = side.domain.register(arena.allocate((long) steps * CELL_BYTES), access);
  }

  void closeAt(int step, Runnable close) {
    closesByStep.get(step).add(close);
  }

  @Override
  public void run() {
    for (List<Runnable> closes : closesByStep) {
      post();
      closes.forEach(this::close);
      if (random.nextInt(3) == 0) {
        linger(latest);
      }
    }
  }

  private void close(Runnable close) {
    switch (random.nextInt(3)) {
      case 0 -> close.run();
      case 1 ->
          ledger.expect("close", CompletableFuture.runAsync(close, Thread::startVirtualThread));
      default -> ledger.expect("close in a stage", latest.handle((_, _) -> null).thenRun(close));
    }
  }

  private void post() {
    MemorySlice cell = region.slice((long) cellsUsed++ * CELL_BYTES, CELL_BYTES);
    MemorySlice part = cell.slice(0, LENGTHS[random.nextInt(LENGTHS.length)]);
    cell.segment().fill((byte) random.nextInt(1, 100));
    var queuePair = side.queuePair;
    switch (random.nextInt(12)) {
      case 0, 1, 2, 3 -> receive(cell, side.recv(cell));
      case 4, 5 -> track("send", cell, queuePair.send(part), _ -> {});
      case 6 -> track("write", cell, queuePair.write(part, peer.writable()), _ -> {});
      case 7 -> track("read", cell, queuePair.read(part, peer.readable()), _ -> wasRead(part));
      case 8 -> {
        MemorySlice first = cell.slice(0, 100);

        LocalMemory both =
            gathers
                ? LocalMemory.of(cell.slice(100, 8), cell.slice(200, 900))
                : cell.slice(200, 908);
        var batch = queuePair.batch().read(first, peer.readable()).write(both, peer.writable());
        track("batch", cell, batch.submit(), _ -> wasRead(first));
      }
      case 9 -> track("fetchAndAdd", cell, queuePair.fetchAndAdd(peer.word(), 1), peer::drew);
      case 10 -> borrow();
      default -> datagram(cell);
    }
  }

  private void datagram(MemorySlice cell) {
    if (side.datagrams == null) {
      return;
    }
    if (random.nextBoolean()) {
      receive(cell, side.datagrams.recv(cell));
    } else {
      var send = side.datagrams.send(cell.slice(0, DATAGRAM_BYTES), side.toItself);
      track("datagram", cell, send, _ -> {});
    }
  }

  private <T extends Received> void receive(MemorySlice cell, CompletableFuture<T> future) {
    Consumer<T> check =
        received -> {
          MemorySegment message = cell.segment().asSlice(0, received.length());
          byte first = message.get(JAVA_BYTE, 0);
          assertThat(first).as("a message's first byte").isBetween((byte) 1, (byte) 99);
          Ledger.assertFilled("a message", message, first);
        };
    expect("recv", cell, future, check);
    if (race.abandonsReceives) {
      maybeGiveUp(future);
    }
  }

  private static void wasRead(MemorySlice target) {
    Ledger.assertFilled("what was read", target.segment(), Race.READABLE);
  }

  private <T> void track(
      String what, MemorySlice cell, CompletableFuture<T> future, Consumer<T> check) {
    expect(what, cell, future, check);
    maybeGiveUp(future);
    latest = future;
  }

  private <T> void expect(
      String what, MemorySlice cell, CompletableFuture<T> future, Consumer<T> check) {
    ledger.expect(
        what,
        future,
        (value, error) -> {
          if (Ledger.isGivenUp(error)) {
            ledger.expect("idle", region.idle(), (_, _) -> ledger.handBack(cell.segment()));
            return;
          }
          if (error == null) {
            check.accept(value);
          }
          ledger.handBack(cell.segment());
        });
  }

  /** A lease is closed while a read may still fill it, and its next holder must not notice. */
  private void borrow() {
    var acquiring = ledger.expect("acquire", side.pool.acquire(CELL_BYTES));
    linger(acquiring);
    if (acquiring.cancel(false) || acquiring.isCompletedExceptionally()) {
      return;
    }
    try (BufferPool.Lease lease = acquiring.resultNow()) {
      lease.segment().fill(Ledger.POISON);
      linger(latest);
      Ledger.assertFilled("a fresh lease", lease.segment(), Ledger.POISON);
      if (readsNeedNoRight) {
        latest = ledger.expect("read into a lease", side.queuePair.read(lease, peer.readable()));
      } else {
        // A lease cannot have the right that an iWARP card needs for a read.
        lease.segment().fill((byte) 1);
        latest = ledger.expect("write from a lease", side.queuePair.write(lease, peer.writable()));
      }
      maybeGiveUp(latest);
    } catch (IllegalStateException e) {
      assertThat(side.pool.acquire(1))
          .as("only a closed pool explains %s", e)
          .isCompletedExceptionally();
      // The JVM may also interrupt a platform thread whose arena closes under it.
      Thread.interrupted();
    }
  }

  private void maybeGiveUp(CompletableFuture<?> future) {
    switch (random.nextInt(8)) {
      case 0 -> future.cancel(false);
      case 1 -> future.orTimeout(random.nextInt(300), MICROSECONDS);
      default -> {}
    }
  }

  private void linger(Future<?> future) {
    try {
      future.get(race.lingerMicros, MICROSECONDS);
    } catch (ExecutionException | TimeoutException | CancellationException _) {
      // The ledger sees how it ends.
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }
}
