package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.internal.rpc.Service.OPTIONS;
import static io.rdmaasync.internal.rpc.Service.failed;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Access;
import io.rdmaasync.CallHandler;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.ReplyLease;
import io.rdmaasync.conformance.ConformanceTest;
import io.rdmaasync.conformance.Fabric;
import java.io.EOFException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;

/** Replies in leases and from files, on every kind of device. */
class CallLeaseTest {
  private static final int INLINE = FrameFormat.MAX_INLINE_BYTES;
  private static final byte[] ONE = {1};

  static void assertLease(ReplyLease lease, byte[] expected, boolean written) {
    assertThat(lease.segment().isNative()).as("written by the server").isEqualTo(written);
    assertLease(lease, expected);
  }

  static void assertLease(ReplyLease lease, byte[] expected) {
    try (lease) {
      assertThat(lease.length()).isEqualTo(expected.length);
      assertSame(lease.segment().toArray(JAVA_BYTE), expected);
    }
  }

  @ConformanceTest
  void aReplyOfAnySizeAndSourceComesFromOneRunOfItsHandler(Fabric fabric, @TempDir Path folder)
      throws IOException {
    // The server stages 32 KiB at a time, and the last size is too much for the client's memory.
    var service = new Service(fabric, OPTIONS.withMemoryBytes(32 << 10));
    var client = service.client(OPTIONS.withMemoryBytes(128 << 10));
    byte[] all = pattern(1, 140_003);
    var stored = regionOf(fabric.server(), all);
    var file = fabric.own(FileChannel.open(Files.write(folder.resolve("data"), all)));
    var runs = new AtomicInteger();
    int calls = 0;

    for (int size : new int[] {0, INLINE, INLINE + 1, 32 << 10, 64 << 10, 100_001, 140_000}) {
      byte[] expected = Arrays.copyOfRange(all, 3, 3 + size);
      for (CallHandler source :
          List.<CallHandler>of(
              call -> call.reply(expected),
              call -> call.reply(stored.slice(3, size)),
              call -> call.reply(file, 3, size))) {
        service.handler =
            call -> {
              source.handle(call);
              runs.incrementAndGet();
            };
        boolean written = size > INLINE && size <= 128 << 10;
        assertLease(await(client.callForLease(ONE, PATIENCE)), expected, written);
        int made = ++calls;
        until("the handler has given the server's memory back", () -> runs.get() >= made);
      }
    }
    assertThat(runs).hasValue(calls);
    assertThat(file.position()).isZero();
  }

  @ConformanceTest
  void aFileReachesABufferOrAnArrayAndOneThatIsTooShortLeavesTheCallOpen(
      Fabric fabric, @TempDir Path folder) throws IOException {
    var service = new Service(fabric, OPTIONS.withMemoryBytes(32 << 10));
    var client = service.client();
    byte[] bytes = pattern(2, 70_000);
    var file = fabric.own(FileChannel.open(Files.write(folder.resolve("data"), bytes)));
    var buffer = fabric.client().allocate(bytes.length, Access.REMOTE_WRITE);

    service.handler = call -> call.reply(file, 0, bytes.length);
    assertThat(await(client.call(ONE, buffer, PATIENCE))).isEqualTo(bytes.length);
    assertHolds(buffer, bytes);
    assertSame(await(client.call(ONE)), bytes);
    assertThat(
            failed(client.call(ONE, buffer.slice(0, 9), PATIENCE), true, Kind.TOO_LARGE)
                .neededBytes())
        .hasValue(bytes.length);

    for (int instead : new int[] {50_000, 90_000}) {
      service.handler =
          call -> {
            assertThatThrownBy(() -> call.reply(file, -1, 1)).hasMessageContaining("position -1");
            assertThatThrownBy(() -> call.reply(file, 1, bytes.length))
                .isInstanceOf(EOFException.class)
                .hasMessageContaining("70000 bytes");
            call.reply(pattern(3, instead));
          };
      assertLease(await(client.callForLease(ONE, PATIENCE)), pattern(3, instead));
    }
  }

  @ConformanceTest
  void openLeasesHoldUpNoCallAndOutlastTheirClient(Fabric fabric) {
    var client = new Service(fabric).client(OPTIONS.withMemoryBytes(64 << 10));
    var leases =
        IntStream.range(0, 4)
            .mapToObj(i -> await(client.callForLease(pattern(i, 30_000), PATIENCE)))
            .toList();
    assertThatThrownBy(
            () -> fabric.client().register(leases.getFirst().segment(), Access.REMOTE_READ))
        .hasMessageContaining("outlast the lease");

    client.close();

    for (int i = 0; i < leases.size(); i++) {
      assertLease(leases.get(i), pattern(i, 30_000), i < 2);
      assertThatThrownBy(leases.get(i)::segment).hasMessageContaining("closed");
    }
    until("the memory is free", () -> fabric.client().status().registeredBytes() == 0);
  }

  @ConformanceTest
  void cancelledCallsLeaveNoMemoryTaken(Fabric fabric) {
    var client = new Service(fabric).client();
    var request = regionOf(fabric.client(), pattern(1, 20_000), Access.REMOTE_READ);
    var random = new SplittableRandom(1);
    var kept = new ArrayList<CompletableFuture<ReplyLease>>();
    for (int i = 0; i < fabric.scale(300, 20); i++) {
      var call = client.callForLease(request, PATIENCE);
      LockSupport.parkNanos(random.nextInt(fabric.scale(400_000, 20_000_000)));
      if (!call.cancel(false)) {
        assertLease(call.resultNow(), pattern(1, 20_000));
      }
      kept.add(call); // the collector must not be what frees their leases
    }
    assertLease(await(client.callForLease(request, PATIENCE)), pattern(1, 20_000), true);

    client.close();
    request.close();

    until("the memory is free", () -> fabric.client().status().registeredBytes() == 0);
    assertThat(kept).allMatch(CompletableFuture::isDone);
  }

  @ConformanceTest
  void aServerWithNoMemoryLeftHasRequestsCopied(Fabric fabric) {
    var service = new Service(fabric, OPTIONS.withMemoryBytes(32 << 10)).holdCalls();
    var client = service.client();
    var calls =
        IntStream.range(0, 3)
            .mapToObj(i -> regionOf(fabric.client(), pattern(i, 30_000), Access.REMOTE_READ))
            .map(request -> client.call(request, PATIENCE))
            .toList();

    List.of(service.nextHeld(), service.nextHeld(), service.nextHeld()).forEach(Service.Held::echo);

    List<byte[]> replies = awaitAll(calls);
    IntStream.range(0, 3).forEach(i -> assertSame(replies.get(i), pattern(i, 30_000)));
    assertThat(service.unseenCalls()).isZero();
  }
}
