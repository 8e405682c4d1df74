package io.rdmaasync.internal.soft;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderRegion;
import io.rdmaasync.internal.provider.Status;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ScaleTest extends TwoNodes {
  private static List<Thread> deviceThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().startsWith("rdma-soft-"))
        .toList();
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void connectionsShareAFewDaemonThreadsThatEndAtClose(Node.Way way) {
    List<Thread> before = deviceThreads();
    open(way);
    var source = left.memory(100_000);
    var target = right.memory(100_000);
    for (int i = 0; i < 300; i++) {
      var pairs = Node.connect(way, left.pair(), right.pair());
      Node.receive(pairs.b().receives(), i, target);
      Node.send(pairs.a(), i, source);
    }
    for (int i = 0; i < 300; i++) {
      assertThat(left.next().status()).isEqualTo(Status.SUCCESS);
      assertThat(right.next().length()).isEqualTo(100_000);
    }
    var started = new ArrayList<>(deviceThreads());
    started.removeAll(before);
    assertThat(started).hasSizeBetween(1, 8).allMatch(Thread::isDaemon);
    closeNodes();
    assertThat(started).noneMatch(Thread::isAlive);
  }

  @Test
  void everyKeyStillFindsItsRegionAfterTheTableHasGrown() {
    open(Node.Way.IN_PROCESS);
    var memory = left.memory(8).bytes();
    var regions = new ArrayList<ProviderRegion>();
    for (int i = 0; i < 5000; i++) {
      regions.add(left.domain.register(memory, Set.of()));
    }
    for (ProviderRegion region : regions) {
      var domain = (SoftDomain) left.domain;
      assertThat(domain.find(region.remoteKey(), memory.address(), 8)).isSameAs(region);
      region.close();
      assertThat(domain.find(region.remoteKey(), memory.address(), 8)).isNull();
    }
  }

  /** The region is a sparse file, so only the pages that are touched cost anything. */
  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void sliceThatCrossesFourGibibytesTransfers(Node.Way way, @TempDir Path folder)
      throws IOException {
    connect(way);
    try (var file =
            FileChannel.open(
                folder.resolve("region"),
                StandardOpenOption.CREATE_NEW,
                StandardOpenOption.SPARSE,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE);
        Arena arena = Arena.ofShared()) {
      MemorySegment mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, 5L << 30, arena);
      var far =
          right
              .register(mapped, Access.REMOTE_READ, Access.REMOTE_WRITE)
              .slice((4L << 30) - 100_000, 1 << 20);
      var source = left.memory(1 << 20).random(1);
      var back = left.memory(1 << 20);
      Node.post(a, 1, Opcode.WRITE, far, source);
      Node.post(a, 2, Opcode.READ, far, back);
      left.expect(1);
      left.expect(2);
      far.region().close();
      assertThat(far.bytes().mismatch(source.bytes())).isEqualTo(-1);
      assertThat(back.bytes().mismatch(source.bytes())).isEqualTo(-1);
    }
  }
}
