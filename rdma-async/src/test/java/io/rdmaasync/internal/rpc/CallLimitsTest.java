package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.internal.rpc.Service.OPTIONS;
import static io.rdmaasync.internal.rpc.Service.failed;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Access;
import io.rdmaasync.CallOptions;
import io.rdmaasync.ChannelOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a server and a client limit, and how the calls beyond that wait or fail. */
class CallLimitsTest extends OnSoftware {
  private static CallOptions with(QueuePairOptions queuePair) {
    return OPTIONS.withConnection(ConnectionOptions.defaults().withQueuePair(queuePair));
  }

  @Test
  void callsBeyondAConnectionsLimitWaitInTheClientForLongerThanTheStallTimeout() throws Exception {
    var service = new Service(fabric, OPTIONS.withMaxCallsPerConnection(1)).holdCalls();
    var stallTimeout = Duration.ofSeconds(1);
    var client =
        service.client(
            with(QueuePairOptions.defaults().withBacklogLimit(2).withStallTimeout(stallTimeout)));
    var first = client.call(ONE);
    var handler = service.nextHeld();
    var expired = client.call(ONE, Duration.ofMillis(1));
    assertThat(failed(expired, false, Kind.TIMEOUT)).hasMessageContaining("had no room");
    var waiting = List.of(client.call(new byte[20]), client.call(new byte[30]));
    failed(client.call(ONE), false, Kind.OVERLOADED);

    Thread.sleep(stallTimeout.plusMillis(600));
    assertThat(atClients().waitingSends()).isEqualTo(2);
    assertThat(atClients().waitingBytes()).isEqualTo(50);
    assertThat(service.unseenCalls()).isZero();

    handler.echo();
    service.nextHeld().echo();
    service.nextHeld().echo();
    assertThat(await(first)).isEqualTo(ONE);
    assertThat(awaitAll(waiting)).extracting(reply -> reply.length).containsExactly(20, 30);
    assertThat(atClients().waitingSends()).isZero();
  }

  @Test
  void connectionsTakeTurnsAtTheServersLimit() {
    var service = new Service(fabric, OPTIONS.withMaxCalls(1)).holdCalls();
    var greedy = service.client();
    var calls = new ArrayList<>(List.of(greedy.call(ONE)));
    var running = service.nextHeld();
    IntStream.range(0, 3).forEach(_ -> calls.add(greedy.call(ONE)));
    until("three calls wait", () -> atServer().unreadMessages() == 3);
    calls.add(service.client().call(new byte[2]));
    until("four calls wait", () -> atServer().unreadBytes() == 5);

    var sizes = new ArrayList<Long>();
    for (int i = 0; i < 4; i++) {
      assertThat(service.unseenCalls()).isZero();
      running.echo();
      running = service.nextHeld();
      sizes.add(running.call().request().byteSize());
    }
    running.echo();
    awaitAll(calls);
    assertThat(sizes).containsExactly(2L, 1L, 1L, 1L);
  }

  @Test
  void aCallThatIsCancelledBeforeItsTurnNeverRuns() {
    var service = new Service(fabric, OPTIONS.withMaxCalls(1)).holdCalls();
    var client = service.client();
    var first = client.call(ONE);
    var handler = service.nextHeld();
    var cancelled = client.call(ONE);
    until("it waits", () -> atServer().unreadMessages() == 1);
    cancelled.cancel(false);
    until("it is gone", () -> atServer().unreadMessages() == 0);
    handler.echo();
    await(first);
    await(client.call(EMPTY));
    assertThat(service.unseenCalls()).isZero();
  }

  @Test
  void aClientThatLeavesWhileItsCallWaitsForATurnKeepsNone() {
    var service = new Service(fabric, OPTIONS.withMaxCalls(1)).holdCalls();
    var client = service.client();
    var first = client.call(ONE);
    var handler = service.nextHeld();
    var leaving = service.client();
    var _ = leaving.call(ONE);
    until("it waits", () -> atServer().unreadMessages() == 1);
    leaving.close();
    until("it is gone", () -> fabric.server().status().connections().size() == 1);
    handler.echo();
    await(first);
    assertThat(await(client.call(EMPTY))).isEmpty();
    await(service.server.shutdown(PATIENCE));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void requestsWaitForTheirConnectionsShare(boolean registered) {
    var options = OPTIONS.withMemoryBytesPerConnection(64 << 10);
    var service = new Service(fabric, options).holdCalls();
    var client = service.client();
    byte[] bytes = pattern(1, 30_000);
    var memory = regionOf(fabric.client(), bytes, Access.REMOTE_READ);
    var calls =
        Stream.generate(() -> registered ? client.call(memory, PATIENCE) : client.call(bytes))
            .limit(3)
            .toList();
    var running = List.of(service.nextHeld(), service.nextHeld());
    staysPending(CompletableFuture.anyOf(calls.toArray(CompletableFuture<?>[]::new)));
    assertThat(service.unseenCalls()).isZero();

    running.forEach(Service.Held::echo);
    service.nextHeld().echo();
    awaitAll(calls).forEach(reply -> assertSame(reply, bytes));
  }

  @Test
  void aBodyOfTheLargestSizeIsCopiedWhereTheServersMemoryIsTooSmall() {
    var smallFrames =
        OPTIONS
            .connection()
            .withMessageChannel(ChannelOptions.defaults().withBufferBytes(64 << 10));
    var client =
        new Service(fabric, OPTIONS.withMemoryBytes(16 << 10).withConnection(smallFrames)).client();
    byte[] bytes = pattern(1, OPTIONS.maxBodyBytes());
    var request = regionOf(fabric.client(), bytes, Access.REMOTE_READ);
    var reply = fabric.client().allocate(bytes.length, Access.REMOTE_WRITE);
    assertThat(await(client.call(request, reply, PATIENCE))).isEqualTo(bytes.length);
    assertHolds(reply, bytes);
    assertThat(fabric.server().status().registeredBytes()).isLessThan(1 << 20);
  }

  @Test
  void aBodyAboveEitherEndsLimitFailsThatCallAlone() {
    var service = new Service(fabric, OPTIONS.withMaxBodyBytes(100));
    var client = service.client(OPTIONS.withMaxBodyBytes(200));
    assertThatThrownBy(() -> client.call(new byte[201]))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("maxBodyBytes of 200");
    assertThat(failed(client.call(new byte[101]), false, Kind.TOO_LARGE))
        .hasMessageContaining("server's maxBodyBytes of 100");

    service.handler = call -> call.reply(new byte[call.maxReplyBytes() + 1]);
    assertThat(failed(client.call(EMPTY), true, Kind.TOO_LARGE))
        .hasMessageContainingAll("101 bytes", "server's maxBodyBytes");
    var modest = service.client(OPTIONS.withMaxBodyBytes(50));
    assertThat(failed(modest.call(EMPTY), true, Kind.TOO_LARGE).neededBytes()).hasValue(51);
    assertThat(fabric.client().status().connections()).hasSize(2);
  }

  @Test
  void refusesMemoryThatCannotServe() {
    var client = new Service(fabric).client();
    var foreign = fabric.server().allocate(8);
    var readOnly = fabric.client().register(Arena.ofAuto().allocate(8).asReadOnly());
    var closed = fabric.client().allocate(8);
    closed.close();
    assertThatThrownBy(() -> client.call(foreign, PATIENCE)).hasMessageContaining("another");
    assertThatThrownBy(() -> client.call(ONE, readOnly, PATIENCE))
        .hasMessageContaining("read-only");
    assertThatThrownBy(() -> client.call(ONE, Duration.ofNanos(-1)))
        .hasMessageContaining("negative");
    failed(client.call(readOnly, closed, PATIENCE), false, Kind.CLOSED);
    failed(client.call(ONE, Duration.ZERO), false, Kind.TIMEOUT);
    assertThat(readOnly.idle()).succeedsWithin(PATIENCE);
  }

  @Test
  void copiedRequestsCountUntilTheirHandlersReturn() {
    var service = new Service(fabric, OPTIONS.withMemoryBytesPerConnection(32 << 10));
    var mayReturn = new CompletableFuture<Void>();
    service.handler =
        call -> {
          call.reply(EMPTY);
          mayReturn.get();
        };
    var client = service.client();
    await(client.call(new byte[30_000]));
    await(client.call(ONE));

    var second = client.call(new byte[30_000]);

    staysPending(second);
    var behindIt = client.call(ONE);
    second.cancel(false);
    await(behindIt);
    var third = client.call(new byte[30_000]);
    mayReturn.complete(null);
    await(third);
  }

  @Test
  void theFramesOfALongReplyLeaveRoomForAnotherCallsWrite() {
    var manyFrames =
        with(
            QueuePairOptions.defaults()
                .withSendDepth(4)
                .withMessageChannel(ChannelOptions.defaults().withBufferBytes(4 << 20)));
    var service = new Service(fabric, manyFrames.withMaxCallsPerConnection(2));
    byte[] bytes = pattern(1, 20_000);
    byte[] longReply = new byte[4 << 20];
    service.handler = call -> call.reply(call.request().byteSize() == 0 ? longReply : bytes);
    var client = service.client(manyFrames);
    var buffer = fabric.client().allocate(bytes.length, Access.REMOTE_WRITE);
    for (int i = 0; i < 20; i++) {
      var copied = client.call(EMPTY);
      do {
        buffer.segment().fill((byte) 0);
        await(client.call(ONE, buffer, PATIENCE));
        assertHolds(buffer, bytes);
      } while (!copied.isDone());
      await(copied);
    }
  }
}
