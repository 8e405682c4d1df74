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
import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rdmaasync.Access;
import io.rdmaasync.Admission;
import io.rdmaasync.Call;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallException;
import io.rdmaasync.CallHandler;
import io.rdmaasync.CallServer;
import io.rdmaasync.ChannelOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.NonBlockingThread;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a handler sees, and what becomes of its mistakes. */
class CallHandlerTest extends OnSoftware {
  @Test
  void handlersBlockSideBySideOnVirtualThreads() {
    var service = new Service(fabric);
    var all = new CountDownLatch(200);
    service.handler =
        call -> {
          all.countDown();
          all.await();
          assertThat(Thread.currentThread().isVirtual()).isTrue();
          call.reply();
        };
    var client = service.client();
    assertThat(awaitAll(Stream.generate(() -> client.call(ONE)).limit(200).toList()))
        .allMatch(reply -> reply.length == 0);
  }

  @Test
  void seesTheDeadline() {
    var service = new Service(fabric).holdCalls();
    var client = service.client();
    var _ = client.call(ONE, Duration.ofHours(1));
    assertThat(service.nextHeld().call().timeLeft().orElseThrow())
        .isBetween(Duration.ofMinutes(50), Duration.ofHours(1));
    var _ = client.call(ONE);
    assertThat(service.nextHeld().call().timeLeft()).isEmpty();
  }

  @Test
  void isToldOfTheDeadlineThoughTheClientSaysNothing() {
    var service = new Service(fabric).holdCalls();
    var client = RawEnd.connect(fabric, service.server).greetAsClient();
    var body = CallFrame.Body.copied(MemorySegment.ofArray(ONE));
    // On a busy machine a short deadline may pass before the handler starts.
    for (long nanos = 20_000_000; service.unseenCalls() == 0; nanos *= 2) {
      client.send(new CallFrame.Request(0, body, 0, nanos, null, null, false));
      assertThat(client.next()).isEqualTo(new CallFrame.Failure(0, CallFrame.Reason.STOPPED));
    }
    var handler = service.nextHeld();
    await(handler.cancelled());
    assertThat(handler.call().timeLeft()).hasValue(Duration.ZERO);
  }

  @Test
  void oneThatIgnoresItsCancellationCannotReachTheBufferOrTheNextCall() {
    var service = new Service(fabric, OPTIONS.withMaxCalls(1)).holdCalls();
    var client = service.client();
    var buffer = regionOf(fabric.client(), pattern(1, 20_000), Access.REMOTE_WRITE);
    var cancelled = client.call(ONE, buffer, PATIENCE);
    var started = new CompletableFuture<Void>();
    var wake = new CompletableFuture<Void>();
    service
        .nextHeld()
        .next()
        .complete(
            call -> {
              started.complete(null);
              wake.join();
              Thread.currentThread().interrupt();
              call.reply(new byte[20_000]);
            });
    await(started);
    cancelled.cancel(false);
    await(client.idle(buffer));

    service.handler = call -> call.reply(new byte[Thread.interrupted() ? 1 : 2]);
    var next = client.call(ONE);
    staysPending(next);
    wake.complete(null);
    assertThat(await(next)).hasSize(2);
    assertHolds(buffer, pattern(1, 20_000));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCancellationIsToldAndInterruptsOnlyByOption(boolean byOption) {
    var service = new Service(fabric, byOption ? OPTIONS.withInterruptOnCancel(true) : OPTIONS);
    var started = new CompletableFuture<Call>();
    var mayReturn = new CountDownLatch(1);
    var ending = new CompletableFuture<Throwable>();
    service.handler =
        call -> {
          started.complete(call);
          ending.complete(catchThrowable(mayReturn::await));
        };
    var future = service.client().call(ONE);
    Call call = await(started);
    var toldEarly = new CompletableFuture<Void>();
    call.onCancel(() -> toldEarly.complete(null));
    assertThat(call.isCancelled()).isFalse();

    future.cancel(false);

    await(toldEarly);
    assertThat(call.isCancelled()).isTrue();
    var toldLate = new CompletableFuture<Void>();
    call.onCancel(() -> toldLate.complete(null));
    await(toldLate);
    if (byOption) {
      assertThat(await(ending)).isInstanceOf(InterruptedException.class);
    } else {
      staysPending(ending);
      mayReturn.countDown();
    }
  }

  @Test
  void noThreadLocalComesFromAnotherCallOrThread() {
    var own = new InheritableThreadLocal<Boolean>();
    own.set(true);
    var service = new Service(fabric);
    service.handler =
        call -> {
          Boolean found = own.get();
          own.set(true);
          call.reply(found == null ? EMPTY : ONE);
        };
    var client = service.client();
    for (int atOnce = 1; atOnce < 20; atOnce++) {
      assertThat(awaitAll(Stream.generate(() -> client.call(ONE)).limit(atOnce).toList()))
          .allMatch(reply -> reply.length == 0);
    }
  }

  @Test
  void returningWithoutAnAnswerFailsTheCallAndNamesTheCure() {
    var service = new Service(fabric);
    var kept = new CompletableFuture<Call>();
    service.handler = kept::complete;
    assertThat(failed(service.client().call(ONE), true, Kind.HANDLER_FAILED))
        .hasMessageContaining("replyLater()");
    Call call = await(kept);
    assertThatThrownBy(call::reply).hasMessageContaining("replyLater()");
    assertThatThrownBy(call::replyLater).hasMessageContaining("has returned");
    until("the request is gone", () -> catchThrowable(() -> call.copyRequest(0, NULL)) != null);
    assertThatThrownBy(call::requestBytes).hasMessageContaining("its request is gone");
  }

  @Test
  void aCallThatIsAnsweredLaterKeepsItsRequestAndItsTurn() {
    var service = new Service(fabric, OPTIONS.withMaxCalls(1));
    var calls = new LinkedBlockingQueue<Call>();
    service.handler =
        call -> {
          call.replyLater();
          calls.add(call);
        };
    var client = service.client();
    byte[] bytes = pattern(1, 20_000);
    var first = client.call(regionOf(fabric.client(), bytes, Access.REMOTE_READ), PATIENCE);
    var cancelled = client.call(ONE);
    var last = client.call(ONE);
    until("the first has started", () -> !calls.isEmpty());
    staysPending(first);
    assertThat(calls).hasSize(1);

    Call call = calls.remove();
    var tail = MemorySegment.ofArray(new byte[call.requestLength() - 7]);
    assertThatThrownBy(() -> call.copyRequest(8, tail))
        .isInstanceOf(IndexOutOfBoundsException.class);
    call.copyRequest(7, tail);
    call.reply(tail);
    assertSame(await(first), Arrays.copyOfRange(bytes, 7, bytes.length));

    until("the second has started", () -> calls.poll() != null);
    cancelled.cancel(false);
    until("the third has started", () -> !calls.isEmpty());
    var shutdown = service.server.shutdown(PATIENCE);
    staysPending(shutdown);
    calls.remove().fail("not today");
    assertThat(failed(last, true, Kind.HANDLER_FAILED).handlerError()).hasValue("not today");
    await(shutdown);
  }

  @Test
  void theTextOfAFailureIsCutToOneLineAndNamesTheConnection() {
    var service = new Service(fabric);
    service.handler = call -> call.fail("a\n\033[2J" + "é".repeat(5000));
    CallException failure = failed(service.client().call(ONE), true, Kind.HANDLER_FAILED);
    String text = failure.handlerError().orElseThrow();
    assertThat(text).startsWith("a??[2Jé").endsWith("é");
    assertThat(text.getBytes(UTF_8).length).isBetween(1023, 1024);
    assertThat(failure)
        .hasMessageEndingWith("[" + fabric.client().status().connections().getFirst().name() + "]");
  }

  @Test
  void anExceptionGoesToTheServersLogAndNotToTheCaller() {
    var service = new Service(fabric);
    var logged = new CompletableFuture<Void>();
    class Secret extends IOException {
      private static final long serialVersionUID = 1;

      @Override
      public String getMessage() {
        logged.complete(null);
        return "password";
      }
    }
    service.handler =
        _ -> {
          throw new Secret();
        };
    CallException failure = failed(service.client().call(ONE), true, Kind.HANDLER_FAILED);
    assertThat(failure.handlerError()).isEmpty();
    assertThat(failure).hasMessageContaining("server's log").hasNoCause();
    assertThat(failure.toString()).doesNotContain("password", "Secret");
    await(logged);
  }

  @Test
  void aReplyThatIsRefusedLeavesRoomForAnotherAndASecondIsRefused() {
    var service = new Service(fabric);
    var closed = fabric.server().allocate(8);
    closed.close();
    var foreign = fabric.client().allocate(8);
    var second = new CompletableFuture<Throwable>();
    service.handler =
        call -> {
          assertThatThrownBy(() -> call.reply(closed)).hasMessageContaining("closed");
          assertThatThrownBy(() -> call.reply(closed.segment())).hasMessageContaining("closed");
          assertThatThrownBy(() -> call.reply(foreign)).hasMessageContaining("another");
          try (var arena = Arena.ofConfined()) {
            call.reply(arena.allocateFrom(JAVA_BYTE, pattern(1, 300_000)));
          }
          second.complete(catchThrowable(() -> call.reply(ONE)));
        };
    assertSame(await(service.client().call(ONE)), pattern(1, 300_000));
    assertThat(await(second)).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void anAdmissionDecidesWhoCallsAndInWhichDomain() {
    var tenant = fabric.server().createDomain();
    Admission admitted =
        Admission.accept()
            .withDomain(tenant)
            .withQueuePair(
                QueuePairOptions.defaults()
                    .withMessageChannel(ChannelOptions.defaults().withMaxMessageBytes(1)));
    var checked =
        ConnectionOptions.defaults()
            .withAdmission(
                request ->
                    CompletableFuture.completedFuture(
                        request.userData().length > 0 ? admitted : Admission.reject("no ticket")));
    var service = new Service(fabric, OPTIONS.withConnection(checked));
    assertThat(failed(service.client().call(ONE), false, Kind.REJECTED))
        .hasMessageContaining("no ticket");

    service.handler =
        call -> {
          assertThat(call.queuePair().connection().peerUserData()).isEqualTo(ONE);
          assertThat(call.queuePair().domain()).isEqualTo(tenant);
          call.request().set(JAVA_BYTE, 0, (byte) 7);
          call.reply(call.request());
        };
    var client =
        service.client(OPTIONS.withConnection(ConnectionOptions.defaults().withUserData(ONE)));
    byte[] bytes = pattern(1, 50_000);
    var memory = regionOf(fabric.client(), bytes, Access.REMOTE_READ, Access.REMOTE_WRITE);
    assertThat(await(client.call(memory, memory, PATIENCE))).isEqualTo(bytes.length);
    bytes[0] = 7;
    assertHolds(memory, bytes);
  }

  @Test
  void aStageOnThePollerMayReplyAndThenChangeTheMemory() {
    var service = new Service(fabric);
    var pair = fabric.connect();
    var source = fabric.client().allocate(8);
    var target = fabric.server().allocate(8);
    byte[] bytes = pattern(1, 900_000);
    var replied = new LinkedBlockingQueue<Boolean>();
    service.handler =
        call -> {
          var memory = regionOf(fabric.server(), bytes);
          var done = new CompletableFuture<Void>();
          pair.server()
              .recv(target)
              .thenRun(() -> call.reply(memory))
              .whenComplete(
                  (_, error) -> {
                    memory.segment().fill((byte) 0);
                    replied.add(error == null && NonBlockingThread.isCurrent());
                    done.complete(null);
                  });
          pair.client().send(source);
          done.get();
        };
    var client = service.client();
    var buffer = fabric.client().allocate(bytes.length, Access.REMOTE_WRITE);

    assertSame(await(client.call(ONE)), bytes);
    await(client.call(ONE, buffer, PATIENCE));

    assertHolds(buffer, bytes);
    until("both stages have ended", () -> replied.size() == 2);
    assertThat(replied).containsOnly(true);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void theOnlyThreadOfACompletionExecutorMayGiveALongReply(boolean registered) {
    var executor = Executors.newSingleThreadExecutor(Thread.ofPlatform().daemon().factory());
    try (var device = fabric.open(PollerOptions.defaults().withCompletionExecutor(executor))) {
      byte[] bytes = pattern(1, 200_000);
      var replied = new CompletableFuture<Void>();
      var reply = regionOf(device, bytes);
      CallHandler handler =
          call -> {
            call.replyLater();
            executor.execute(
                () -> {
                  if (registered) {
                    call.reply(reply);
                  } else {
                    call.reply(reply.segment());
                  }
                  reply.segment().fill((byte) 0);
                  replied.complete(null);
                });
          };
      var address = new InetSocketAddress(fabric.address(), 0);
      var server = fabric.own(CallServer.bind(device, address, OPTIONS, handler));
      var client = fabric.own(CallClient.to(fabric.client(), server.localAddress(), OPTIONS));
      var buffer = fabric.client().allocate(bytes.length, Access.REMOTE_WRITE);

      await(client.call(ONE, buffer, PATIENCE));

      await(replied);
      assertHolds(buffer, bytes);
    } finally {
      executor.shutdown();
    }
  }
}
