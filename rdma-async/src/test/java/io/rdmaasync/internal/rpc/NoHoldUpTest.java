package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.internal.rpc.Service.OPTIONS;
import static io.rdmaasync.internal.rpc.Service.failed;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A call that could go never waits behind one that cannot, and none starves. */
class NoHoldUpTest extends OnSoftware {
  private static final int KIB = 1 << 10;

  private static CallFrame request(int slot, int length, int maxReplyBytes) {
    var body = Body.copied(MemorySegment.ofArray(new byte[length]));
    return new CallFrame.Request(slot, body, maxReplyBytes, 0, null, null, false);
  }

  /** Has each server hold so many puts, and only then pass each on to the other. */
  private void forwardToEachOther(CallOptions options, int clients, int each, int bytes) {
    var put = regionOf(fabric.client(), new byte[bytes], Access.REMOTE_READ);
    var copy = regionOf(fabric.server(), new byte[bytes + 1], Access.REMOTE_READ);
    var nodes = List.of(new Service(fabric, options), new Service(fabric, options));
    var allHeld = new CountDownLatch(2 * clients * each);
    var puts = new ArrayList<CompletableFuture<byte[]>>();
    for (int i = 0; i < 2; i++) {
      var other =
          fabric.own(CallClient.to(fabric.server(), nodes.get(1 - i).server.localAddress()));
      nodes.get(i).handler =
          call -> {
            if (call.requestLength() == bytes) {
              allHeld.countDown();
              allHeld.await();
              other.call(copy, PATIENCE).get();
            }
            call.reply(ONE);
          };
    }
    for (int i = 0; i < 2 * clients; i++) {
      var client = nodes.get(i % 2).client();
      IntStream.range(0, each).forEach(_ -> puts.add(client.call(put, PATIENCE)));
    }
    assertThat(awaitAll(puts)).containsOnly(ONE);
  }

  @Test
  void serversWhoseMemoryIsFullStillForwardToEachOther() {
    forwardToEachOther(OPTIONS.withMemoryBytes(128 * KIB), 2, 2, 30_000);
  }

  @Test
  void serversWhoseTurnsAreAllTakenStillForwardToEachOther() {
    forwardToEachOther(OPTIONS.withMaxCallsPerConnection(2048), 2, 2048, 1);
  }

  @Test
  void clientsThatTakeNoRepliesKeepNoTurnFromOthers() {
    var patient = QueuePairOptions.defaults().withStallTimeout(PATIENCE.multipliedBy(2));
    var options = OPTIONS.withConnection(ConnectionOptions.defaults().withQueuePair(patient));
    var service = new Service(fabric, options.withMaxCalls(2));
    var replying = new AtomicInteger();
    service.handler =
        call -> {
          replying.incrementAndGet();
          call.reply(new byte[call.requestLength() == 0 ? 4 << 20 : 1]);
          replying.decrementAndGet();
        };
    var deaf = RawEnd.connect(fabric, service.server).greetAsClient();
    IntStream.range(0, 16).forEach(slot -> deaf.send(request(slot, 0, 4 << 20)));
    until("its handlers wait", () -> replying.get() == 2);

    var healthy = service.client();
    for (int i = 0; i < 10; i++) {
      assertThat(await(healthy.call(ONE))).hasSize(1);
    }

    until("it has no more handlers than the limit", () -> replying.get() == 2);
    deaf.channel().abort();
  }

  @Test
  void smallerCallsOvertakeOneThatHasNoRoomAndDoNotStarveIt() {
    var service = new Service(fabric, OPTIONS.withMemoryBytesPerConnection(64 * KIB)).holdCalls();
    var client = service.client();
    var calls = new ArrayList<>(List.of(client.call(new byte[20 * KIB])));
    var elder = service.nextHeld();
    calls.add(client.call(new byte[60 * KIB]));

    assertThat(await(client.call(EMPTY))).isEmpty();
    calls.add(client.call(new byte[10 * KIB]));
    var overtaker = service.nextHeld();
    assertThat(overtaker.call().requestLength()).isEqualTo(10 * KIB);

    elder.echo();
    service.nextHeld().echo();
    assertThat(await(calls.get(1))).hasSize(60 * KIB);
    overtaker.echo();
    awaitAll(calls);
  }

  @Test
  void aRequestThatIsTooLargeFailsWithoutWaitingForRoom() {
    var limits = OPTIONS.withMaxCallsPerConnection(1).withMaxBodyBytes(20_000);
    var service = new Service(fabric, limits).holdCalls();
    var client = service.client();
    var _ = client.call(ONE);
    service.nextHeld();

    failed(client.call(new byte[20_001]), false, Kind.TOO_LARGE);
  }

  @Test
  void aCallOvertakesOneThatWaitsOnTheServerForAnEarlierHandlerToReturn() {
    var service = new Service(fabric, OPTIONS.withMemoryBytesPerConnection(64 * KIB));
    var mayReturn = new CompletableFuture<Void>();
    service.handler =
        call -> {
          call.reply();
          mayReturn.get();
        };
    var client = service.client();
    await(client.call(new byte[30 * KIB]));
    var large = client.call(new byte[40 * KIB]);
    until("it waits", () -> atServer().unreadBytes() == 40 * KIB);

    await(client.call(ONE));
    await(client.call(new byte[10 * KIB]));

    staysPending(large);
    mayReturn.complete(null);
    await(large);
  }

  @Test
  void aCallOvertakesOneWhoseMemoryAnotherServerMayStillWrite() {
    var acceptor = fabric.bind(fabric.server(), RawEnd.OPTIONS);
    // Its largest body earns the silent server eleven seconds.
    var patient = QueuePairOptions.defaults().withStallTimeout(PATIENCE.multipliedBy(2));
    var options =
        OPTIONS
            .withMaxBodyBytes(1 << 30)
            .withConnection(ConnectionOptions.defaults().withQueuePair(patient));
    var ofSilent = fabric.own(CallClient.to(fabric.client(), acceptor.localAddress(), options));
    var buffer = fabric.client().allocate(20_000, Access.REMOTE_WRITE);
    var abandoned = ofSilent.call(ONE, buffer, PATIENCE);
    var silent = RawEnd.accept(fabric, acceptor).greetAsServer();
    int slot = silent.nextRequest().slot();
    abandoned.cancel(false);
    var client = new Service(fabric).client();

    var blocked = client.call(ONE, buffer, PATIENCE);
    assertThat(await(client.call(ONE))).isEqualTo(ONE);

    staysPending(blocked);
    silent.send(new CallFrame.Failure(slot, CallFrame.Reason.STOPPED));
    assertThat(await(blocked)).isEqualTo(1);
  }
}
