package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.stress.CallSoakServer.POISON;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallException;
import io.rdmaasync.Device;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.ReplyLease;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.stress.CallSoakServer.Order;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/**
 * One thread's calls in the soak, with random deadlines and cancellations. It poisons each buffer
 * that is handed back, and checks that the poison is whole when it next uses that buffer.
 */
final class CallSoakCaller implements AutoCloseable {
  private static final int BUFFERS = 4;
  private static final int LEASES = 4;
  private static final int BYTES = 2 * Order.MAX_BYTES;
  private static final MemorySegment ALL_POISON =
      MemorySegment.ofArray(new byte[BYTES]).fill(POISON);

  private final SplittableRandom random;
  private final Consumer<String> outcomes;
  private final LongConsumer neverRuns;
  private final List<MemoryRegion> regions = new ArrayList<>();

  /** Each holds a request and then a reply, and yields itself once it is poisoned. */
  private final Queue<CompletableFuture<MemoryRegion>> buffers = new ArrayDeque<>();

  /** Replies that are kept for a while, poisoned, so that no later one may land in them. */
  private final Queue<ReplyLease> leases = new ArrayDeque<>();

  CallSoakCaller(Device device, long seed, Consumer<String> outcomes, LongConsumer neverRuns) {
    random = new SplittableRandom(seed);
    this.outcomes = outcomes;
    this.neverRuns = neverRuns;
    for (int i = 0; i < BUFFERS; i++) {
      // The server cannot reach the first, whose bodies are therefore copied.
      regions.add(
          i == 0
              ? device.allocate(BYTES)
              : device.allocate(BYTES, Access.REMOTE_READ, Access.REMOTE_WRITE));
      buffers.add(CompletableFuture.completedFuture(poisoned(regions.getLast())));
    }
  }

  private static MemoryRegion poisoned(MemoryRegion buffer) {
    buffer.segment().fill(POISON);
    return buffer;
  }

  private static void assertPoisoned(MemorySegment bytes) {
    assertThat(bytes.mismatch(ALL_POISON.asSlice(0, bytes.byteSize())))
        .as("the first byte that was written late or out of place")
        .isEqualTo(-1);
  }

  void call(CallClient client) {
    MemoryRegion buffer = await(buffers.remove());
    assertPoisoned(buffer.segment());
    var order = Order.of(random.nextLong());
    byte[] array = order.request();
    MemorySlice request = Bytes.fill(buffer.slice(0, array.length), array);
    int room = random.nextInt(10) == 0 ? order.replyBytes() / 2 : Order.MAX_BYTES;
    MemorySlice reply = buffer.slice(Order.MAX_BYTES, room);
    Duration timeout = random.nextInt(5) == 0 ? Duration.ofNanos(impatientNanos()) : PATIENCE;
    CompletableFuture<?> call =
        switch (random.nextInt(6)) {
          case 0 -> client.call(array, timeout);
          case 1 -> client.call(request, timeout);
          case 2 -> client.call(array, reply, timeout);
          case 3 -> client.callForLease(array, timeout);
          case 4 -> client.callForLease(request, timeout);
          default -> client.call(request, reply, timeout);
        };
    if (random.nextInt(5) == 0) {
      LockSupport.parkNanos(impatientNanos());
      call.cancel(false);
    }
    Object outcome = await(call.handle((value, error) -> error == null ? value : error));
    Arrays.fill(array, POISON);

    switch (outcome) {
      case byte[] bytes -> assertSame(bytes, order.expectedReply());
      case ReplyLease lease -> {
        assertSame(lease.segment().toArray(ValueLayout.JAVA_BYTE), order.expectedReply());
        lease.segment().fill(POISON);
        leases.add(lease);
        closeLeasesBeyond(random.nextInt(LEASES));
      }
      case Integer length -> {
        assertHolds(reply.slice(0, length), order.expectedReply());
        assertPoisoned(buffer.segment().asSlice(Order.MAX_BYTES + length));
      }
      case CallException failure -> check(failure, order, timeout);
      default -> assertThat(outcome).isInstanceOf(CancellationException.class);
    }
    outcomes.accept(describe(outcome));
    buffers.add(
        outcome instanceof CancellationException
            ? client.idle(buffer).thenApply(_ -> poisoned(buffer))
            : CompletableFuture.completedFuture(poisoned(buffer)));
  }

  private void closeLeasesBeyond(int kept) {
    while (leases.size() > kept) {
      try (ReplyLease lease = leases.remove()) {
        assertPoisoned(lease.segment());
      }
    }
  }

  /** Spreads over the whole life of a call, from a few microseconds to a few milliseconds. */
  private long impatientNanos() {
    return random.nextLong(1, 1L << random.nextInt(14, 23));
  }

  private void check(CallException failure, Order order, Duration timeout) {
    failure.handlerError().ifPresent(text -> assertThat(text).isEqualTo("call " + order.number()));
    failure.neededBytes().ifPresent(bytes -> assertThat(bytes).isEqualTo(order.replyBytes()));
    if (timeout.equals(PATIENCE)) {
      assertThat(failure).as("a call that hung").hasMessageNotContaining("within its time-out");
    }
    if (failure.mayHaveTakenEffect()) {
      assertThat(failure.kind()).as(failure.toString()).isNotIn(Kind.PROTOCOL, Kind.ACCESS);
    } else {
      neverRuns.accept(order.number());
    }
  }

  private static String describe(Object outcome) {
    return switch (outcome) {
      case CallException e -> e.kind() + (e.mayHaveTakenEffect() ? "" : " (not run)");
      case CancellationException _ -> "cancelled";
      case ReplyLease _ -> "leased";
      default -> "replied";
    };
  }

  /** Checks the poison once more, and that no call has kept its hold. */
  @Override
  public void close() {
    closeLeasesBeyond(0);
    buffers.forEach(buffer -> assertPoisoned(await(buffer).segment()));
    regions.forEach(MemoryRegion::close);
    regions.forEach(region -> await(region.closed()));
  }
}
