package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.internal.rpc.Service.failed;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallOptions;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import io.rdmaasync.internal.rpc.CallFrame.Reason;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What becomes of the memory of a call that was cancelled or timed out. */
class GivenUpCallTest extends OnSoftware {
  private static final int BYTES = 20_000;
  private static final Duration SOON = Duration.ofMillis(20);

  /** The grace grows with the largest body, so with these no test outlasts it. */
  private static final CallOptions PATIENT = CallOptions.defaults().withMaxBodyBytes(1 << 30);

  private final MemoryRegion buffer = fabric.client().allocate(BYTES, Access.REMOTE_WRITE);
  private CallClient client;
  private RawEnd server;
  private CompletableFuture<byte[]> bystander;

  private void connect(CallOptions options) {
    var acceptor = fabric.bind(fabric.server(), RawEnd.OPTIONS);
    client = fabric.own(CallClient.to(fabric.client(), acceptor.localAddress(), options));
    bystander = client.call(EMPTY);
    server = RawEnd.accept(fabric, acceptor).greetAsServer();
    server.nextRequest();
  }

  /** Makes a call into the buffer, cancels it, and returns its slot. */
  private int cancelOne() {
    var call = client.call(EMPTY, buffer, PATIENCE);
    int slot = server.nextRequest().slot();
    call.cancel(false);
    assertThat(server.next()).isEqualTo(new CallFrame.Cancel(slot));
    return slot;
  }

  @Test
  void aFrozenServerCostsTheConnectionBeforeTheTimeOutIsReported() {
    connect(CallOptions.defaults());
    var call = client.call(EMPTY, buffer, SOON);
    RemoteMemory target = server.nextRequest().target();

    assertThat(failed(call, true, Kind.TIMEOUT)).hasMessageContaining("within its time-out");

    thrown(server.channel().queuePair().write(regionOf(fabric.server(), ONE), target));
    assertHolds(buffer, new byte[BYTES]);
    assertThat(failed(bystander, true, Kind.TIMEOUT)).hasMessageContaining("frozen");
  }

  @Test
  void aCallThatSentNoKeyTimesOutAtOnceAndDropsALateReply() {
    connect(PATIENT);
    var plain = fabric.client().allocate(BYTES);
    var call = client.call(EMPTY, plain, SOON);
    int slot = server.nextRequest().slot();

    failed(call, true, Kind.TIMEOUT);
    assertThat(client.idle(plain)).isDone();

    server.send(new CallFrame.Reply(slot, Body.copied(MemorySegment.ofArray(ONE))));
    server.send(new CallFrame.Reply(0, Body.copied(MemorySegment.ofArray(ONE))));
    assertThat(await(bystander)).isEqualTo(ONE);
    assertHolds(plain, new byte[BYTES]);
  }

  @Test
  void aCallWaitsForACancelledOneOnTheSameBytesAndSoDoesItsTimeOut() {
    connect(PATIENT);
    int slot = cancelOne();
    var expired = client.call(EMPTY, buffer.slice(BYTES - 1, 1), SOON);
    var retry = client.call(ONE, buffer.slice(0, 1), PATIENCE);
    staysPending(expired);
    until("only the retry waits", () -> atClients().waitingSends() == 1);

    server.send(new CallFrame.Failure(slot, Reason.STOPPED));

    assertThat(failed(expired, false, Kind.TIMEOUT)).hasMessageContaining("given up");
    CallFrame.Request request = server.nextRequest();
    server.send(new CallFrame.Reply(request.slot(), request.body()));
    assertThat(await(retry)).isEqualTo(1);
  }

  @Test
  void aLongCopiedReplyNeverChangesTheBufferAfterTheTimeOut() {
    int bytes = 4 << 20;
    var service = new Service(fabric);
    var stored = regionOf(fabric.server(), pattern(1, bytes));
    service.handler = call -> call.reply(stored);
    var caller = service.client();
    var plain = fabric.client().allocate(bytes);
    // The time-out closes in on the moment at which the reply is being copied.
    long nanos = 10_000_000;
    for (int i = 0; i < 60; i++) {
      var call = caller.call(EMPTY, plain, Duration.ofNanos(nanos));
      boolean inTime = await(call.handle((_, error) -> error == null));
      assertThat(caller.idle(plain)).isDone();
      nanos += inTime ? -nanos / 10 : nanos / 5;
    }
  }

  @Test
  void allWhoAskWhetherTheSameBytesAreIdleShareOneFuture() {
    connect(PATIENT);
    int slot = cancelOne();
    var idle = Stream.generate(() -> client.idle(buffer)).limit(1000).toList();
    assertThat(Set.copyOf(idle)).hasSize(1);
    var all = CompletableFuture.allOf(idle.toArray(CompletableFuture<?>[]::new));
    assertThat(idle.getFirst().cancel(false)).isFalse();
    staysPending(all);

    server.send(new CallFrame.Failure(slot, Reason.STOPPED));

    await(all);
  }

  @Test
  void aCallOfAnotherClientWaitsForACancelledOneOnTheSameBytes() {
    connect(PATIENT);
    int slot = cancelOne();
    var other = new Service(fabric).client();
    await(other.call(EMPTY));
    var failover = other.call(ONE, buffer, PATIENCE);
    staysPending(failover);

    server.send(new CallFrame.Failure(slot, Reason.STOPPED));

    assertThat(await(failover)).isEqualTo(1);
  }

  @Test
  void aRetryThatCannotBeSentFailsOnlyOnceTheCancelledCallHasLeftItsMemory() {
    connect(PATIENT);
    int slot = cancelOne();
    var other = new Service(fabric).client();
    var withoutTime = client.call(EMPTY, buffer, Duration.ZERO);
    var beforeClose = other.call(EMPTY, buffer, PATIENCE);
    other.close();
    var afterClose = other.call(EMPTY, buffer, PATIENCE);
    staysPending(CompletableFuture.anyOf(withoutTime, beforeClose, afterClose));

    server.send(new CallFrame.Failure(slot, Reason.STOPPED));

    failed(withoutTime, false, Kind.TIMEOUT);
    failed(beforeClose, false, Kind.CLOSED);
    failed(afterClose, false, Kind.CLOSED);
  }
}
