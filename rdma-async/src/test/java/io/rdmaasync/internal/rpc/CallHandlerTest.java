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
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rdmaasync.Access;
import io.rdmaasync.Admission;
import io.rdmaasync.CallException;
import io.rdmaasync.ChannelOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.NonBlockingThread;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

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
  void isInterruptedAtTheDeadlineThoughTheClientSaysNothing() {
    var service = new Service(fabric).holdCalls();
    var client = RawEnd.connect(fabric, service.server).greetAsClient();
    var body = CallFrame.Body.copied(MemorySegment.ofArray(ONE));
    // On a busy machine a short deadline may pass before the handler starts.
    for (long nanos = 20_000_000; service.unseenCalls() == 0; nanos *= 2) {
      client.send(new CallFrame.Request(0, body, 0, nanos, null, null));
      assertThat(client.next()).isEqualTo(new CallFrame.Failure(0, CallFrame.Reason.STOPPED));
    }
    var handler = service.nextHeld();
    await(handler.interrupted());
    assertThat(handler.call().timeLeft()).hasValue(Duration.ZERO);
  }

  @Test
  void oneThatIgnoresItsInterruptCannotReachTheBufferOrTheNextCall() {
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

  @Test
  void theTextOfAnExceptionIsCutToOneLineAndNamesTheConnection() {
    var service = new Service(fabric);
    service.handler =
        _ -> {
          throw new IOException("a\n\033[2J" + "é".repeat(5000));
        };
    CallException failure = failed(service.client().call(ONE), true, Kind.REJECTED);
    String text = failure.handlerError().orElseThrow();
    assertThat(text).startsWith("java.io.IOException: a??[2Jé").endsWith("é");
    assertThat(text.getBytes(UTF_8).length).isBetween(1023, 1024);
    assertThat(failure)
        .hasMessageEndingWith("[" + fabric.client().status().connections().getFirst().name() + "]");
  }

  @Test
  void anExceptionWhoseTextCannotBeHadFailsOnlyItsCall() {
    class Mute extends Exception {
      private static final long serialVersionUID = 1;

      @Override
      public String getMessage() {
        throw new IllegalStateException();
      }
    }
    var service = new Service(fabric);
    service.handler =
        _ -> {
          throw new Mute();
        };
    assertThat(failed(service.client().call(ONE), true, Kind.REJECTED).handlerError())
        .hasValue(Mute.class.getName());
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
}
