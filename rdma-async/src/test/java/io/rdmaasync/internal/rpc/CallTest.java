package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.internal.rpc.Service.failed;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallException;
import io.rdmaasync.CallOptions;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.conformance.ConformanceTest;
import io.rdmaasync.conformance.Fabric;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;

/** Calls on every kind of device: their bodies, their memory, and their ends. */
class CallTest {
  private static final int INLINE = FrameFormat.MAX_INLINE_BYTES;
  private static final int LARGE = 100_000;
  private static final byte[] EMPTY = {};

  @ConformanceTest
  void bodiesOfEverySizeAndKindOfMemoryArriveWhole(Fabric fabric) {
    var client = new Service(fabric).client();
    var open = fabric.client().allocate(2 * LARGE, Access.REMOTE_READ, Access.REMOTE_WRITE);
    var local = fabric.client().allocate(2 * LARGE);
    for (int size : new int[] {0, INLINE, INLINE + 1, LARGE}) {
      assertSame(await(client.call(pattern(size, size))), pattern(size, size));
      for (MemoryRegion memory : List.of(open, local)) {
        byte[] bytes = pattern(size + 1, size);
        MemorySlice request = Bytes.fill(memory.slice(0, size), bytes);
        MemorySlice reply = Bytes.fill(memory.slice(LARGE, LARGE), new byte[LARGE]);
        assertThat(await(client.call(request, reply, PATIENCE))).isEqualTo(size);
        assertHolds(reply, Arrays.copyOf(bytes, LARGE));
      }
    }
  }

  @ConformanceTest
  void theServerMovesLargeBodiesAndOpensNoMemoryOfItsOwn(Fabric fabric) {
    var service = new Service(fabric);
    var stored = regionOf(fabric.server(), pattern(2, LARGE));
    service.handler =
        call -> {
          assertSame(call.requestBytes(), pattern(1, LARGE));
          call.reply(stored);
        };
    var memory =
        regionOf(fabric.client(), pattern(1, LARGE), Access.REMOTE_READ, Access.REMOTE_WRITE);

    assertThat(await(service.client().call(memory, memory, PATIENCE))).isEqualTo(LARGE);

    assertHolds(memory, pattern(2, LARGE));
    // A peer's transfers are in no counter of this end. An iWARP card cannot read safely.
    long inMessages = Bytes.rightsToReadInto(fabric.server()).length > 0 ? LARGE : 0;
    assertThat(fabric.client().status().totals().bytes())
        .isBetween(inMessages / 2, inMessages + inMessages / 50 + 1000); // with frames' headers
  }

  @ConformanceTest
  void aFailureOrATimeOutOfOneCallLeavesTheOthersAlone(Fabric fabric) {
    var service = new Service(fabric).holdCalls();
    var client = service.client();
    var buffer = regionOf(fabric.client(), pattern(3, 20_000), Access.REMOTE_WRITE);
    var oldest = client.call(pattern(1, 5));
    var oldestHandler = service.nextHeld();

    var tooSmall = client.call(new byte[1], buffer, PATIENCE);
    service.nextHeld().next().complete(call -> call.reply(new byte[20_001]));
    assertThat(failed(tooSmall, true, Kind.TOO_LARGE).neededBytes()).hasValue(20_001);

    var thrown = client.call(new byte[1]);
    service.nextHeld().next().complete(call -> call.fail("no such key"));
    assertThat(failed(thrown, true, Kind.HANDLER_FAILED).handlerError()).hasValue("no such key");

    var cancelled = client.call(new byte[1], buffer, PATIENCE);
    var cancelledHandler = service.nextHeld();
    cancelled.cancel(false);
    await(cancelledHandler.cancelled());
    await(client.idle(buffer));

    failed(client.call(new byte[1], Duration.ofMillis(20)), true, Kind.TIMEOUT);

    oldestHandler.echo();
    assertSame(await(oldest), pattern(1, 5));
    assertHolds(buffer, pattern(3, 20_000));
  }

  @ConformanceTest
  void aLateWriteFindsTheBufferHeldAndItsKeyValid(Fabric fabric) {
    var acceptor = fabric.bind(fabric.server(), RawEnd.OPTIONS);
    var client = fabric.own(CallClient.to(fabric.client(), acceptor.localAddress()));
    var region = fabric.client().allocate(2 * LARGE, Access.REMOTE_WRITE);
    var abandoned = client.call(EMPTY, region.slice(0, LARGE), PATIENCE);
    var server = RawEnd.accept(fabric, acceptor).greetAsServer();
    CallFrame.Request request = server.nextRequest();

    abandoned.cancel(false);
    assertThat(server.next()).isEqualTo(new CallFrame.Cancel(request.slot()));
    var idle = client.idle(region.slice(LARGE - 1, 2));
    await(client.idle(region.slice(LARGE, LARGE)));
    region.close();
    staysPending(CompletableFuture.anyOf(idle, region.closed()));

    var late = regionOf(fabric.server(), pattern(1, LARGE));
    await(server.channel().queuePair().write(late, request.target()));
    server.send(new CallFrame.Reply(request.slot(), CallFrame.Body.transferred(LARGE)));
    await(idle);
    await(region.closed());

    var next = client.call(pattern(2, 9));
    CallFrame.Request echoed = server.nextRequest();
    server.send(new CallFrame.Reply(echoed.slot(), echoed.body()));
    assertSame(await(next), pattern(2, 9));
  }

  @ConformanceTest
  void aTimeOutIsReportedOnlyWhenNoWriteCanCome(Fabric fabric) {
    var acceptor = fabric.bind(fabric.server(), RawEnd.OPTIONS);
    var patient = CallOptions.defaults().withMaxBodyBytes(1 << 30); // this lengthens the grace
    var client = fabric.own(CallClient.to(fabric.client(), acceptor.localAddress(), patient));
    var buffer = fabric.client().allocate(LARGE, Access.REMOTE_WRITE);
    var late = regionOf(fabric.server(), pattern(1, LARGE));
    var _ = client.call(EMPTY);
    var server = RawEnd.accept(fabric, acceptor).greetAsServer();
    server.nextRequest();

    for (boolean ownDeadline : new boolean[] {true, false}) {
      var call =
          ownDeadline
              ? client.call(EMPTY, buffer, Duration.ofMillis(20))
              : client.call(EMPTY, buffer, PATIENCE).orTimeout(20, TimeUnit.MILLISECONDS);
      CallFrame.Request request = server.nextRequest();
      assertThat(server.next()).isEqualTo(new CallFrame.Cancel(request.slot()));
      await(server.channel().queuePair().write(late, request.target()));
      staysPending(call);

      server.send(new CallFrame.Reply(request.slot(), CallFrame.Body.transferred(LARGE)));

      assertThat(thrown(call))
          .isInstanceOf(ownDeadline ? CallException.class : TimeoutException.class);
      assertThat(client.idle(buffer)).isDone();
    }
  }

  @ConformanceTest
  void aRequestThatIsKeptStaysItsOwn(Fabric fabric) {
    var service = new Service(fabric, Service.OPTIONS.withMemoryBytes(32 << 10));
    var kept = new CopyOnWriteArrayList<MemorySegment>();
    service.handler =
        call -> {
          kept.add(call.request());
          call.reply();
        };
    for (int i = 0; i < 3; i++) {
      var request = regionOf(fabric.client(), pattern(i, 20_000), Access.REMOTE_READ);
      await(service.client().call(request, PATIENCE));
    }
    for (int i = 0; i < 3; i++) {
      assertSame(kept.get(i).toArray(ValueLayout.JAVA_BYTE), pattern(i, 20_000));
    }
  }

  @ConformanceTest
  void closingAServerDeliversTheRepliesThatWereGiven(Fabric fabric) {
    var service = new Service(fabric).holdCalls();
    var client = service.client();
    var unanswered = client.call(new byte[1]);
    service.nextHeld();
    int count = 100; // their replies need more than the channel's buffers
    var replied = new CountDownLatch(count);
    var all = new CountDownLatch(count);
    service.handler =
        call -> {
          all.countDown();
          all.await();
          call.reply(pattern(1, INLINE));
          replied.countDown();
          if (call.requestLength() > 0) {
            replied.await();
            Thread.currentThread().interrupt();
            service.server.close();
          }
        };
    var calls = IntStream.range(0, count).mapToObj(i -> client.call(new byte[i == 0 ? 1 : 0]));

    awaitAll(calls.toList()).forEach(reply -> assertSame(reply, pattern(1, INLINE)));
    assertThat(failed(unanswered, true, Kind.PEER_LOST)).hasMessageContaining("server was closed");
  }

  @ConformanceTest
  void manyThreadsShareAClientAndEachGetsItsOwnReplies(Fabric fabric) {
    var client = new Service(fabric, Service.OPTIONS.withMaxCallsPerConnection(3)).client();
    inParallel(
        6,
        caller -> {
          var memory = fabric.client().allocate(20_000, Access.REMOTE_READ, Access.REMOTE_WRITE);
          var random = new SplittableRandom(caller);
          for (int i = 0; i < fabric.scale(100, 6); i++) {
            byte[] bytes = pattern(random.nextLong(), random.nextInt(20_000));
            assertSame(await(client.call(bytes)), bytes);
            MemorySlice body = Bytes.fill(memory.slice(0, bytes.length), bytes);
            assertSame(await(client.call(body, PATIENCE)), bytes);
            memory.segment().fill((byte) 0);
            assertThat(await(client.call(bytes, memory, PATIENCE))).isEqualTo(bytes.length);
            assertHolds(body, bytes);
          }
        });
  }

  @ConformanceTest
  void bothEndsFinishTheirOpenCallsBeforeTheyShutDown(Fabric fabric) {
    var service = new Service(fabric).holdCalls();
    var leaving = service.client();
    var staying = service.client();
    var first = leaving.call(pattern(1, LARGE));
    var firstHandler = service.nextHeld();
    var second = staying.call(pattern(2, LARGE));
    var secondHandler = service.nextHeld();

    var clientsEnd = leaving.shutdown(PATIENCE);
    failed(leaving.call(EMPTY), false, Kind.CLOSED);
    firstHandler.echo();
    await(clientsEnd);
    assertSame(await(first), pattern(1, LARGE));

    var serversEnd = service.server.shutdown(PATIENCE);
    staysPending(serversEnd);
    secondHandler.echo();
    await(serversEnd);
    assertSame(await(second), pattern(2, LARGE));
    assertThat(await(service.server.closed()).kind()).isEqualTo(Kind.CLOSED);
  }

  @ConformanceTest
  void aLostConnectionFailsItsCallsAndTheNextCallConnectsAgain(Fabric fabric) {
    var service = new Service(fabric).holdCalls();
    var client = service.client();
    var buffer = fabric.client().allocate(LARGE, Access.REMOTE_WRITE);
    var lost = client.call(new byte[1], buffer, PATIENCE);
    var handler = service.nextHeld();

    handler.call().queuePair().close();

    failed(lost, true, Kind.PEER_LOST, Kind.BROKEN);
    assertThat(client.idle(buffer)).isDone();
    await(handler.cancelled());
    assertThat(await(client.call(EMPTY))).isEmpty();
    assertThat(service.unseenCalls()).as("calls that were repeated").isZero();
  }
}
