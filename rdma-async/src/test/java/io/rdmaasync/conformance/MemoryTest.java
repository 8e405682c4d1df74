package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_READ;
import static io.rdmaasync.Access.REMOTE_WRITE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.fill;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.readTarget;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.BufferPool;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MemoryTest {
  @ConformanceTest
  void newMemoryIsZeroedPrivateAndBoundsChecked(Fabric fabric) {
    regionOf(fabric.client(), pattern(1, 100)).close();
    var region = fabric.client().allocate(100);
    assertHolds(region, new byte[100]);
    assertThatIllegalStateException().isThrownBy(region::remote).withMessageContaining("Access");

    MemorySlice inner = region.slice(10, 20).slice(5, 15);
    assertThat(inner.length()).isEqualTo(15);
    assertThat(inner.segment().address()).isEqualTo(region.segment().address() + 15);
    assertThatIndexOutOfBoundsException().isThrownBy(() -> inner.slice(1, 15));
    assertThatIndexOutOfBoundsException().isThrownBy(() -> inner.slice(-1, 1));
    assertThatIndexOutOfBoundsException().isThrownBy(() -> inner.slice(1, Long.MAX_VALUE));
    assertThatIllegalArgumentException().isThrownBy(() -> fabric.client().allocate(-1));
  }

  @ConformanceTest
  void aCallersSegmentAndDirectBufferAreUsedInPlace(Fabric fabric) {
    var pair = fabric.connect();
    try (var arena = Arena.ofShared()) {
      var segment = arena.allocate(5001).asSlice(1);
      var buffer = ByteBuffer.allocateDirect(5010).put(3, pattern(1, 5000));
      var source = fabric.client().register(buffer.position(3).limit(5003));
      var target = fabric.server().register(segment, REMOTE_WRITE);

      await(pair.client().write(source, target.remote()));
      pair.flush();
      target.close();
      await(target.closed());

      assertSame(segment.toArray(ValueLayout.JAVA_BYTE), pattern(1, 5000));
    }
  }

  @ConformanceTest
  void heapConfinedAndEmptySegmentsAreRefused(Fabric fabric) {
    Device device = fabric.client();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> device.register(ByteBuffer.allocate(8)))
        .withMessageContaining("heap");
    try (var arena = Arena.ofConfined()) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> device.register(arena.allocate(8)))
          .withMessageContaining("confined");
    }
    assertThatIllegalArgumentException().isThrownBy(() -> device.register(MemorySegment.NULL));
  }

  @ConformanceTest
  void aReadOnlySegmentIsSentAndReadButNotFilled(Fabric fabric) {
    var pair = fabric.connect();
    var segment = Arena.ofAuto().allocate(100).copyFrom(MemorySegment.ofArray(pattern(1, 100)));
    var region = fabric.client().register(segment.asReadOnly(), REMOTE_READ);
    var inbox = readTarget(fabric.server(), 200);
    var receive = pair.server().recv(inbox.slice(0, 100));

    await(pair.client().send(region));
    await(receive);
    await(pair.server().read(inbox.slice(100, 100), region.remote()));

    assertHolds(inbox.slice(0, 100), pattern(1, 100));
    assertHolds(inbox.slice(100, 100), pattern(1, 100));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> pair.client().recv(region))
        .withMessageContaining("read-only");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fabric.client().register(segment.asReadOnly(), REMOTE_WRITE));
  }

  @ConformanceTest
  void aWriteIntoAMappedFileReachesTheFile(Fabric fabric, @TempDir Path folder) throws IOException {
    var pair = fabric.connect();
    Path file = Files.write(folder.resolve("target"), new byte[10_000]);
    try (var arena = Arena.ofShared();
        var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      var mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, 10_000, arena);
      var target = fabric.server().register(mapped, REMOTE_WRITE);
      await(pair.client().write(regionOf(fabric.client(), pattern(1, 10_000)), target.remote()));
      pair.flush();
      target.close();
      await(target.closed());
    }
    assertSame(Files.readAllBytes(file), pattern(1, 10_000));
  }

  @ConformanceTest
  void aFileMappedReadOnlyIsServedOrRefusedWithTheCure(Fabric fabric, @TempDir Path folder)
      throws IOException {
    var pair = fabric.connect();
    Path file = Files.write(folder.resolve("source"), pattern(1, 10_000));
    try (var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      var shared = channel.map(FileChannel.MapMode.READ_ONLY, 0, 10_000);
      MemoryRegion source;
      try {
        source = fabric.server().register(shared, REMOTE_READ);
      } catch (RdmaException refused) {
        // Some kernels pin no read-only shared mapping.
        assertThat(fabric.isSoftware()).isFalse();
        assertThat(refused).hasMessageContaining("PRIVATE");
        var copyOnWrite = channel.map(FileChannel.MapMode.PRIVATE, 0, 10_000);
        source = fabric.server().register(copyOnWrite, REMOTE_READ);
      }
      var target = readTarget(fabric.client(), 10_000);
      await(pair.client().read(target, source.remote()));
      assertHolds(target, pattern(1, 10_000));
    }
  }

  @ConformanceTest
  void placedMemoryWorksOrIsRefusedByName(Fabric fabric) {
    var pair = fabric.connect();
    var options = MemoryOptions.defaults().withAccess(REMOTE_WRITE);
    assertThatThrownBy(() -> fabric.server().allocate(4096, options.withNumaNode(1023)))
        .isInstanceOf(RdmaException.class)
        .hasMessageContaining("NUMA");
    var placements = Map.of("huge", options.withHugePages(true), "NUMA", options.withNumaNode(0));
    placements.forEach(
        (name, placed) -> {
          MemoryRegion target;
          try {
            target = fabric.server().allocate(4096, placed);
          } catch (RdmaException refused) {
            assertThat(refused.getMessage()).containsIgnoringCase(name);
            return;
          }
          await(pair.client().write(regionOf(fabric.client(), pattern(1, 4096)), target.remote()));
          pair.flush();
          assertHolds(target, pattern(1, 4096));
        });
  }

  @ConformanceTest
  void aClosedRegionRefusesOperationsAndIsFreed(Fabric fabric) {
    var pair = fabric.connect();
    // Large, so that it shares its memory with no other.
    var region = fabric.client().allocate(4 << 20);
    var slice = region.slice(0, 8);
    var segment = slice.segment();
    region.close();
    region.close();
    assertThat(failure(pair.client().send(slice), Kind.CLOSED).mayHaveTakenEffect()).isFalse();
    if (!Refusals.lacksGathering(fabric, pair.client())) {
      failure(pair.client().recv(LocalMemory.of(fabric.client().allocate(8), slice)), Kind.CLOSED);
    }
    await(region.closed());
    assertThatIllegalStateException().isThrownBy(() -> segment.get(ValueLayout.JAVA_BYTE, 0));
    pair.flush();
  }

  @ConformanceTest
  void anOperationUnderWayOutlastsTheClosingOfItsRegion(Fabric fabric) {
    var pair = fabric.connect();
    var segment = Arena.ofAuto().allocate(100);
    var region = fabric.server().register(segment);
    var receive = pair.server().recv(region);
    region.close();
    staysPending(region.closed());

    await(pair.client().send(regionOf(fabric.client(), pattern(1, 100))));

    await(receive);
    await(region.closed());
    assertSame(segment.toArray(ValueLayout.JAVA_BYTE), pattern(1, 100));
  }

  @ConformanceTest
  void aRevokedKeyReadsNothingThoughTheMemoryIsExportedAgain(Fabric fabric) {
    var pair = fabric.connect();
    var segment = Arena.ofAuto().allocate(100);
    var first = fill(fabric.server().register(segment, REMOTE_READ), pattern(1, 100));
    RemoteMemory old = first.remote();
    var target = readTarget(fabric.client(), 100);
    await(pair.client().read(target, old));

    first.close();
    fill(fabric.server().register(segment, REMOTE_READ), pattern(2, 100));

    var stale = pair.client().read(target, old);
    if (fabric.supports(Feature.COMPLETION_MEANS_DELIVERY)) {
      failure(stale, Kind.ACCESS);
    }
    assertThat(thrown(stale)).isInstanceOf(RdmaException.class);
    assertHolds(target, pattern(1, 100));
  }

  @ConformanceTest
  void exportedRegionsShareNoKey(Fabric fabric) {
    var regions = Stream.generate(() -> fabric.server().allocate(8, REMOTE_READ)).limit(20);
    assertThat(regions.map(region -> region.remote().key())).doesNotHaveDuplicates();
  }

  @Test
  void onlyTheLibraryCanMakeMemory() {
    assertThat(
            List.of(
                LocalMemory.class, MemorySlice.class, MemoryRegion.class, BufferPool.Lease.class))
        .allMatch(Class::isSealed);
  }
}
