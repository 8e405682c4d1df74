package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.internal.rpc.Service.OPTIONS;
import static io.rdmaasync.internal.rpc.Service.failed;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** A peer that breaks the format, or stops taking part, loses its own connection and no more. */
class BrokenPeerTest extends OnSoftware {
  private static final RemoteMemory NOWHERE = RemoteMemory.of(4096, 20_000, 12345);

  private static Body body(int length) {
    return Body.copied(MemorySegment.ofArray(new byte[length]));
  }

  private static CallFrame request(int slot, Body body, RemoteMemory source, RemoteMemory target) {
    return new CallFrame.Request(slot, body, 20_000, 0, source, target, false);
  }

  private static void sendSeparate(RawEnd end, int slot, int length) {
    end.send(EMPTY);
    end.send(new byte[length]);
    end.send(request(slot, body(length), null, null));
  }

  private static Arguments fault(String words, Consumer<RawEnd> act) {
    return Arguments.of(words, act);
  }

  static Stream<Arguments> clientsFaults() {
    return Stream.of(
        fault("no frame of type 9", end -> end.send(new byte[] {9, 0, 0, 0, 0, 0, 0, 0})),
        fault("slot 4 of 4", end -> end.send(new CallFrame.Cancel(4))),
        fault("two calls at once", end -> end.send(request(0, body(1), null, null))),
        fault("only a server", end -> end.send(new CallFrame.Closing())),
        fault("not asked for", end -> end.send(new CallFrame.Grant(0, NOWHERE))),
        fault("announced", end -> end.send(request(1, body(9000), null, null))),
        fault("40000 bytes", end -> end.send(request(1, Body.transferred(40_000), NOWHERE, null))),
        fault(
            "20002 bytes",
            end -> {
              sendSeparate(end, 1, 20_000);
              sendSeparate(end, 2, 20_001);
              sendSeparate(end, 3, 20_002);
            }),
        fault("key", end -> end.send(request(1, Body.transferred(20_000), NOWHERE, null))));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource
  void clientsFaults(String words, Consumer<RawEnd> act) {
    var limits = OPTIONS.withMaxCallsPerConnection(4).withMemoryBytesPerConnection(32 << 10);
    var service = new Service(fabric, limits).holdCalls();
    var bystander = service.client().call(ONE);
    var bystandersHandler = service.nextHeld();
    var broken = RawEnd.connect(fabric, service.server).greetAsClient();
    broken.send(request(0, body(1), null, null));
    var handler = service.nextHeld();

    act.accept(broken);

    assertThat(await(handler.call().queuePair().closed())).hasMessageContaining(words);
    await(handler.cancelled());
    bystandersHandler.echo();
    assertThat(await(bystander)).isEqualTo(ONE);
  }

  static Stream<Arguments> serversFaults() {
    return Stream.of(
        fault("no room for its fields", end -> end.send(ONE)),
        fault("no call is open", end -> end.send(new CallFrame.Reply(1, body(1)))),
        fault("not asked for", end -> end.send(new CallFrame.Reply(0, body(101)))),
        fault("not asked for", end -> end.send(new CallFrame.Reply(0, Body.transferred(9000)))),
        fault("only a client", end -> end.send(new CallFrame.Cancel(0))));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource
  void serversFaults(String words, Consumer<RawEnd> act) {
    var acceptor = fabric.bind(fabric.server(), RawEnd.OPTIONS);
    var client = fabric.own(CallClient.to(fabric.client(), acceptor.localAddress()));
    var memory =
        regionOf(fabric.client(), pattern(1, 200), Access.REMOTE_READ, Access.REMOTE_WRITE);
    var call = client.call(memory, memory.slice(0, 100), PATIENCE);
    var server = RawEnd.accept(fabric, acceptor).greetAsServer();
    CallFrame.Request request = server.nextRequest();
    assertThat(new Object[] {request.source(), request.target()})
        .as("the keys that a small call gives away")
        .containsOnlyNulls();

    act.accept(server);

    assertThat(failed(call, true, Kind.PROTOCOL)).hasMessageContaining(words);
    assertHolds(memory, pattern(1, 200));
  }

  @Test
  void aServerThatIsSomethingElseIsNamedAsThat() {
    var acceptor = fabric.bind(fabric.server(), RawEnd.OPTIONS);
    var call = fabric.own(CallClient.to(fabric.client(), acceptor.localAddress())).call(ONE);
    RawEnd.accept(fabric, acceptor).send(CallGreeting.ofClient());
    assertThat(failed(call, false, Kind.PROTOCOL)).hasMessageContaining("not a CallServer");
  }

  @ParameterizedTest
  @CsvSource({"2, server", "4, client"})
  void aServerOfAnotherVersionIsRefused(byte version, String older) {
    var acceptor = fabric.bind(fabric.server(), RawEnd.OPTIONS);
    var call = fabric.own(CallClient.to(fabric.client(), acceptor.localAddress())).call(ONE);
    RawEnd.accept(fabric, acceptor).send(new byte[] {'R', 'A', 'C', 'L', 0, version});
    assertThat(failed(call, false, Kind.PROTOCOL))
        .hasMessageContaining("upgrade rdma-async on the " + older);
  }

  @ParameterizedTest
  @CsvSource({"2, client", "4, server"})
  void aClientOfAnotherVersionIsToldOursAndDropped(byte version, String older) {
    var accepted = new CompletableFuture<QueuePair>();
    var watched = ConnectionOptions.defaults().withBeforeConnect(accepted::complete);
    var client =
        RawEnd.connect(fabric, new Service(fabric, OPTIONS.withConnection(watched)).server);
    client.send(new byte[] {'R', 'A', 'C', 'L', 0, version});
    assertThat(client.nextMessage()).startsWith(CallGreeting.ofClient());
    assertThat(await(await(accepted).closed()))
        .hasMessageContaining("upgrade rdma-async on the " + older);
  }

  @Test
  void aClientThatNeverGreetsIsDropped() {
    await(new Service(fabric).client().call(ONE)); // loads the classes, which takes time
    var accepted = new CompletableFuture<QueuePair>();
    var hasty =
        ConnectionOptions.defaults()
            .withConnectTimeout(Duration.ofSeconds(2))
            .withBeforeConnect(accepted::complete);
    RawEnd.connect(fabric, new Service(fabric, OPTIONS.withConnection(hasty)).server);
    assertThat(await(await(accepted).closed())).hasMessageContaining("not a CallClient");
  }

  private static CallOptions impatient() {
    var queuePair = QueuePairOptions.defaults().withStallTimeout(Duration.ofSeconds(1));
    return OPTIONS.withConnection(ConnectionOptions.defaults().withQueuePair(queuePair));
  }

  @Test
  void aClientThatDoesNotReadCannotKeepTheServersHandlers() {
    var service = new Service(fabric, impatient().withMaxCalls(1));
    var dropped = new CompletableFuture<RdmaException>();
    service.handler =
        call -> {
          var _ = call.queuePair().closed().thenAccept(dropped::complete);
          call.reply(new byte[call.maxReplyBytes()]);
        };
    var deaf = RawEnd.connect(fabric, service.server).greetAsClient();
    for (int slot = 0; slot < 3; slot++) {
      deaf.send(new CallFrame.Request(slot, body(0), 1 << 20, 0, null, null, false));
    }
    assertThat(await(dropped).kind()).isEqualTo(Kind.TIMEOUT);
    assertThat(await(service.server.shutdown(PATIENCE))).isNull();
  }

  @Test
  void aServerThatIgnoresACancellationCannotKeepTheBuffer() {
    var acceptor = fabric.bind(fabric.server(), RawEnd.OPTIONS);
    var client = fabric.own(CallClient.to(fabric.client(), acceptor.localAddress(), impatient()));
    var buffer = fabric.client().allocate(20_000, Access.REMOTE_WRITE);
    var call = client.call(EMPTY, buffer, PATIENCE);
    var server = RawEnd.accept(fabric, acceptor).greetAsServer();
    RemoteMemory target = server.nextRequest().target();
    call.cancel(false);
    await(client.idle(buffer));
    thrown(server.channel().queuePair().write(regionOf(fabric.server(), ONE), target));
    assertHolds(buffer, new byte[20_000]);
  }

  @Test
  void aServersShutdownWaitsForAClientThatIsSlowButReads() throws InterruptedException {
    var service = new Service(fabric, impatient());
    var started = new CountDownLatch(12);
    service.handler =
        call -> {
          started.countDown();
          call.reply(new byte[call.maxReplyBytes()]);
        };
    var slow = RawEnd.connect(fabric, service.server).greetAsClient();
    for (int slot = 0; slot < 12; slot++) {
      slow.send(new CallFrame.Request(slot, body(0), 1 << 20, 0, null, null, false));
    }
    started.await();

    var _ = service.server.shutdown(PATIENCE);

    // The closing frame may come before, between or after the replies.
    var frames = new ArrayList<Class<?>>();
    for (; frames.size() < 13; Thread.sleep(125)) {
      frames.add(slow.next().getClass());
    }
    assertThat(frames)
        .containsOnly(CallFrame.Reply.class, CallFrame.Closing.class)
        .containsOnlyOnce(CallFrame.Closing.class);
    assertThat(await(slow.channel().recv())).as("the orderly end").isEmpty();
  }

  @Test
  void aCancellationMayWaitBehindTheAnswersToEarlierCalls() {
    var acceptor = fabric.bind(fabric.server(), RawEnd.OPTIONS);
    var client = fabric.own(CallClient.to(fabric.client(), acceptor.localAddress(), impatient()));
    var calls = Stream.generate(() -> client.call(ONE)).limit(3).toList();
    var server = RawEnd.accept(fabric, acceptor).greetAsServer();
    var slots = Stream.generate(() -> server.nextRequest().slot()).limit(3).toList();
    long start = System.nanoTime();

    calls.get(0).cancel(false);
    server.send(new CallFrame.Reply(slots.get(1), body(1)));

    assertThat(failed(calls.get(2), true, Kind.TIMEOUT)).hasMessageContaining("cancellation");
    // Only a lower bound: one stall time-out with an answer, and one without.
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(2));
  }
}
