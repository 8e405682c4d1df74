package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_READ;
import static io.rdmaasync.Access.REMOTE_WRITE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Await.jitter;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RemoteMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A caller closes an arena whose memory is still registered. The bytes here belong to a
 * longer-lived arena and are only lent to the one that closes, so the tests can see what becomes of
 * them.
 */
@SuppressWarnings({"restricted", "MustBeClosedChecker"}) // each test closes its arena half way
class ClosedArenaTest {
  private static final int BYTES = 2000;

  private final MemorySegment bytes = Arena.ofAuto().allocate(BYTES);

  @ConformanceTest
  void aPeerCannotWriteThere(Fabric fabric) {
    var pair = fabric.connect();
    var arena = Arena.ofShared();
    var slice = bytes.reinterpret(arena, null).asSlice(100);
    RemoteMemory key = fabric.server().register(slice, REMOTE_READ, REMOTE_WRITE).remote();
    arena.close();

    pair.client().write(regionOf(fabric.client(), pattern(1, 1000)), key);
    // On iWARP a write succeeds once it has left, and only the next answer tells of its fate.
    assertThat(thrown(pair.client().read(readTarget(fabric), key)))
        .isInstanceOf(RdmaException.class);
    assertThat(bytes.toArray(JAVA_BYTE)).containsOnly(0);
  }

  @ConformanceTest
  void eachKeyIsRevokedBeforeItsOwnAllocationIsFreed(Fabric fabric) {
    var pair = fabric.connect();
    var target = readTarget(fabric);
    var key = new CompletableFuture<RemoteMemory>();
    var readWhileFreeing = new CompletableFuture<Throwable>();
    var arena = Arena.ofShared();
    fabric.server().register(arena.allocate(8), REMOTE_READ);
    // This allocation is younger than the first registration, and so is freed before its clean-up.
    var younger =
        bytes.reinterpret(
            arena,
            _ ->
                readWhileFreeing.complete(
                    pair.client().read(target, key.join()).handle((_, error) -> error).join()));
    fabric.server().register(younger, REMOTE_READ).close();
    key.complete(fabric.server().register(younger.asSlice(8), REMOTE_READ).remote());
    await(pair.client().read(target, key.join()));

    arena.close();
    assertThat(await(readWhileFreeing)).isNotNull();
  }

  @ConformanceTest
  void aReceiveThatIsUnderWayFailsAndFillsNothing(Fabric fabric) {
    var pair = fabric.connect();
    var arena = Arena.ofShared();
    var region = fabric.server().register(bytes.reinterpret(arena, null));
    var receive = pair.server().recv(region);
    pair.flush();
    arena.close();

    pair.client().send(regionOf(fabric.client(), pattern(1, BYTES)));
    assertThat(thrown(receive)).isInstanceOf(RdmaException.class);
    assertThat(bytes.toArray(JAVA_BYTE)).containsOnly(0);
    region.close();
    await(region.closed());
  }

  @ConformanceTest
  void aSmallSendInTheBacklogDoesNotCarryTheNextOwnersBytes(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withSendDepth(1));
    if (!fabric.supports(Feature.SEND_WAITS_FOR_RECEIVE)) {
      return;
    }
    var arena = Arena.ofShared();
    var source = fabric.client().register(bytes.reinterpret(arena, null));
    pair.client().send(LocalMemory.empty());
    var waiting = pair.client().send(source.slice(0, 16));
    arena.close();
    bytes.fill((byte) 7);

    var target = fabric.server().allocate(16);
    pair.server().recv(LocalMemory.empty());
    pair.server().recv(target);
    assertThat(thrown(waiting)).isInstanceOf(RdmaException.class);
    assertHolds(target, new byte[16]);
  }

  @ConformanceTest
  void memoryThatOnlyTheCollectorFreesStaysWhileItIsRegistered(Fabric fabric) {
    var pair = fabric.connect();
    var source = regionOf(fabric.client(), pattern(1, BYTES));
    var target = readTarget(fabric);
    List<MemoryRegion> regions =
        List.of(
            fabric.server().register(Arena.ofAuto().allocate(BYTES), REMOTE_READ, REMOTE_WRITE),
            await(
                fabric
                    .server()
                    .registerAsync(ByteBuffer.allocateDirect(BYTES), REMOTE_READ, REMOTE_WRITE)));
    System.gc();
    for (MemoryRegion region : regions) {
      await(pair.client().write(source, region.remote()));
      await(pair.client().read(target, region.remote()));
      assertHolds(region, pattern(1, BYTES));
    }
  }

  @ConformanceTest
  void closingMayRaceWithRegisteringAndWithTheRegionsClose(Fabric fabric) {
    var device = fabric.client();
    long before = device.status().registeredBytes();
    for (int round = fabric.scale(100, 10); round > 0; round--) {
      var arena = Arena.ofShared();
      var segment = bytes.reinterpret(arena, null);
      inParallel(
          3,
          worker -> {
            jitter();
            if (worker == 0) {
              arena.close();
              return;
            }
            try (var _ = device.register(segment, REMOTE_READ)) {
              jitter();
            } catch (IllegalArgumentException e) {
              assertThat(e).hasMessageContaining("arena is closed");
            }
          });
    }
    until("nothing is left registered", () -> device.status().registeredBytes() == before);
  }

  /** An iWARP card fills only memory that peers may write. */
  private static MemoryRegion readTarget(Fabric fabric) {
    return fabric.client().allocate(8, REMOTE_WRITE);
  }
}
