package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.inParallel;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.internal.rpc.Service.OPTIONS;
import static io.rdmaasync.internal.rpc.Service.failed;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rdmaasync.Access;
import io.rdmaasync.Admission;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallException;
import io.rdmaasync.CallServer;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Closing, shutting down and connecting again. */
class CallEndingTest extends OnSoftware {
  @Test
  void afterALossEachCallSaysWhetherItMayHaveRunAndNoneIsRepeated() {
    var service = new Service(fabric, OPTIONS.withMaxCallsPerConnection(1)).holdCalls();
    int port = service.server.localAddress().getPort();
    var client = service.client();
    var sent = client.call(ONE);
    var handler = service.nextHeld();
    var unsent = client.call(ONE);

    service.server.close();

    failed(sent, true, Kind.PEER_LOST, Kind.BROKEN);
    failed(unsent, false, Kind.UNREACHABLE);
    await(handler.cancelled());
    failed(client.call(ONE), false, Kind.UNREACHABLE);
    var restarted = new Service(fabric, OPTIONS, port).holdCalls();
    assertThat(await(client.call(EMPTY))).isEmpty();
    assertThat(restarted.unseenCalls()).isZero();
  }

  @Test
  void attemptsToConnectComeEverMoreRarely() {
    var attempts = new AtomicInteger();
    var refusing =
        ConnectionOptions.defaults()
            .withAdmission(
                _ ->
                    CompletableFuture.completedFuture(
                        Admission.reject("attempt " + attempts.incrementAndGet())));
    var client = new Service(fabric, OPTIONS.withConnection(refusing)).client();
    long start = System.nanoTime();
    for (int i = 1; i <= 4; i++) {
      assertThat(failed(client.call(ONE), false, Kind.REJECTED))
          .hasMessageContaining("attempt " + i);
    }
    // Only a lower bound, which no load can break: three quarters of 50, 100 and 200 ms.
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(260));
  }

  @Test
  void aCallThatExpiresBetweenAttemptsSaysWhyTheLastOneFailed() {
    var service = new Service(fabric);
    var client = service.client();
    service.server.close();
    failed(client.call(ONE), false, Kind.UNREACHABLE);

    // An attempt may still be quicker than the deadline, but the pauses grow.
    CallException failure;
    do {
      failure =
          failed(client.call(ONE, Duration.ofMillis(5)), false, Kind.TIMEOUT, Kind.UNREACHABLE);
    } while (failure.kind() != Kind.TIMEOUT);

    assertThat(failure).hasMessageContainingAll("there was no connection", "listens");
    assertThat(((RdmaException) failure.getCause()).kind()).isEqualTo(Kind.UNREACHABLE);
  }

  @Test
  void newCallsGoToTheNextServerWhileTheOldOneFinishesItsOwn() {
    var service = new Service(fabric, OPTIONS.withMaxCallsPerConnection(1)).holdCalls();
    var client = service.client();
    var open = client.call(ONE);
    var handler = service.nextHeld();
    var waiting = client.call(ONE);
    var shutdown = service.server.shutdown(PATIENCE);
    failed(waiting, false, Kind.UNREACHABLE, Kind.PEER_LOST, Kind.PEER_CLOSED, Kind.REJECTED);
    until(
        "the port is free",
        () ->
            catchThrowable(
                    () -> new Service(fabric, OPTIONS, service.server.localAddress().getPort()))
                == null);

    assertThat(await(client.call(new byte[3]))).hasSize(3);
    handler.echo();
    assertThat(await(open)).isEqualTo(ONE);
    await(shutdown);
  }

  @Test
  void aServersShutdownUnderLoadRunsExactlyTheCallsThatSucceed() {
    var service = new Service(fabric);
    var ran = new AtomicInteger();
    service.handler =
        call -> {
          ran.incrementAndGet();
          call.reply();
        };
    var client = service.client();
    var succeeded = new AtomicInteger();
    Runnable caller =
        () -> {
          CompletableFuture<byte[]> call = client.call(ONE);
          while (await(call.handle((_, error) -> error == null))) {
            succeeded.incrementAndGet();
            call = client.call(ONE);
          }
          failed(call, false, Kind.values());
        };
    var callers = inBackground(() -> inParallel(16, _ -> caller.run()));
    until("calls flow", () -> ran.get() > 500);
    await(service.server.shutdown(PATIENCE));
    await(callers);
    assertThat(ran).hasValue(succeeded.get());
  }

  @Test
  void aShutdownThatRunsOutOfTimeClosesAllTheSame() {
    var service = new Service(fabric).holdCalls();
    var client = service.client();
    var first = client.call(ONE);
    var firstHandler = service.nextHeld();
    failure(client.shutdown(Duration.ofMillis(10)), Kind.TIMEOUT);
    failed(first, true, Kind.TIMEOUT);
    await(firstHandler.cancelled());

    var second = service.client().call(ONE);
    var secondHandler = service.nextHeld();
    failure(service.server.shutdown(Duration.ofMillis(10)), Kind.TIMEOUT);
    failed(second, true, Kind.PEER_LOST, Kind.BROKEN);
    await(secondHandler.cancelled());
  }

  @Test
  void aShutdownWithATimeOutOfZeroDoesNotWait() {
    var service = new Service(fabric).holdCalls();
    await(service.client().shutdown(Duration.ZERO));
    var client = service.client();
    var _ = client.call(ONE);
    service.nextHeld();
    failure(client.shutdown(Duration.ZERO), Kind.TIMEOUT);
  }

  @Test
  void aServerOfAPortAndAClientOfAHostTakeOptions() {
    var server =
        fabric.own(CallServer.bind(fabric.server(), 0, OPTIONS.withMaxBodyBytes(1), Service::echo));
    int port = server.localAddress().getPort();
    var client =
        fabric.own(CallClient.to(fabric.client(), "localhost", port, OPTIONS.withMaxBodyBytes(2)));
    assertThatThrownBy(() -> client.call(new byte[3])).hasMessageContaining("maxBodyBytes of 2");
    assertThat(failed(client.call(new byte[2]), false, Kind.TOO_LARGE).toString())
        .startsWith("io.rdmaasync.CallException (TOO_LARGE): ");
  }

  @Test
  void aClientThatShutsDownBeforeItHasConnectedStillGetsItsReplies() {
    var service = new Service(fabric);
    var client = service.client();
    var calls = Stream.generate(() -> client.call(ONE)).limit(1000).toList();
    await(client.shutdown(PATIENCE));
    assertThat(awaitAll(calls)).allMatch(reply -> Arrays.equals(reply, ONE));
    await(service.client().shutdown(PATIENCE));
  }

  @Test
  void closingTheDevicesEndsEverything() {
    var service = new Service(fabric).holdCalls();
    var client = service.client();
    var buffer = fabric.client().allocate(20_000, Access.REMOTE_WRITE);
    var open = client.call(ONE, buffer, PATIENCE);
    var handler = service.nextHeld();

    fabric.client().close();
    fabric.server().close();

    failed(open, true, Kind.CLOSED);
    failed(client.call(ONE), false, Kind.CLOSED);
    await(buffer.closed());
    await(handler.cancelled());
    assertThat(await(service.server.closed()).kind()).isEqualTo(Kind.CLOSED);
    assertThatThrownBy(service::client).isInstanceOf(RdmaException.class);
  }

  @Test
  void aServerThatClosesGivesBackItsMemory() {
    long before = fabric.server().status().registeredBytes();
    var service = new Service(fabric);
    await(service.client().call(fabric.client().allocate(1 << 20, Access.REMOTE_READ), PATIENCE));
    assertThat(fabric.server().status().registeredBytes()).isGreaterThan(OPTIONS.memoryBytes());
    service.server.close();
    until("it is free", () -> fabric.server().status().registeredBytes() == before);
  }

  @Test
  void aHandlerKeepsItsRequestThoughTheServerCloses() {
    var service = new Service(fabric);
    var started = new CompletableFuture<Void>();
    var closed = new CompletableFuture<Void>();
    var seen = new CompletableFuture<byte[]>();
    service.handler =
        call -> {
          started.complete(null);
          closed.join();
          seen.completeAsync(call::requestBytes, Runnable::run);
        };
    byte[] bytes = pattern(1, 20_000);
    var _ = service.client().call(regionOf(fabric.client(), bytes, Access.REMOTE_READ), PATIENCE);
    await(started);

    service.server.close();
    staysPending(seen);
    closed.complete(null);

    assertThat(await(seen)).isEqualTo(bytes);
    until("it is free", () -> fabric.server().status().registeredBytes() == 0);
  }

  @Test
  void aConnectionThatHasEndedIsCollected() {
    var service = new Service(fabric);
    var connection = new CompletableFuture<WeakReference<QueuePair>>();
    service.handler =
        call -> {
          connection.complete(new WeakReference<>(call.queuePair()));
          call.reply();
        };
    var client = service.client();
    await(client.call(ONE));

    await(client.shutdown(PATIENCE));

    until(
        "the server's end is collected",
        () -> {
          System.gc();
          return await(connection).refersTo(null);
        });
  }
}
