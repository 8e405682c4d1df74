package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.internal.rpc.CallLeaseTest.assertLease;
import static io.rdmaasync.internal.rpc.Service.OPTIONS;
import static io.rdmaasync.internal.rpc.Service.failed;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.ReplyLease;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How the memory of calls grows and shrinks, and what a peer can do with it. */
class CallMemoryTest extends OnSoftware {
  private static final int BYTES = 20_000;

  private long registered() {
    return fabric.client().status().registeredBytes() + fabric.server().status().registeredBytes();
  }

  /** A client that has a call for a lease open at a server which the test plays. */
  private final class Played {
    final CallClient client;
    final RawEnd server;
    final CompletableFuture<ReplyLease> call;
    final int slot;

    Played() {
      var acceptor = fabric.bind(fabric.server(), RawEnd.OPTIONS);
      client = fabric.own(CallClient.to(fabric.client(), acceptor.localAddress(), OPTIONS));
      call = client.callForLease(ONE, PATIENCE);
      server = RawEnd.accept(fabric, acceptor).greetAsServer();
      CallFrame.Request request = server.nextRequest();
      assertThat(request.target()).isNull();
      slot = request.slot();
    }

    RemoteMemory ask() {
      server.send(new CallFrame.Ask(slot, BYTES));
      return ((CallFrame.Grant) server.next()).target();
    }
  }

  @Test
  void memoryGrowsWithTheBodiesAndComesBackWhenIdle() {
    var client = new Service(fabric, CallOptions.defaults()).client(CallOptions.defaults());
    await(client.call(ONE));
    byte[] bytes = pattern(1, 2 << 20);
    var request = regionOf(fabric.client(), bytes, Access.REMOTE_READ);
    long before = registered();

    for (int i = 0; i < 3; i++) {
      assertLease(await(client.callForLease(request, PATIENCE)), bytes, true);
    }

    // The request, the server's staging and the lease; a handler may return after the next begins.
    assertThat(registered() - before).isBetween(5L << 20, 11L << 20);
    until("it is back", () -> registered() <= before);
  }

  @Test
  void blocksNeverOverlapAndIdleSlabsMakeRoomForOtherSizes() {
    var memory = new CallMemory(fabric.client(), 1 << 20, ServerCore.WARNINGS);
    var random = new SplittableRandom(1);
    var lent = new ArrayList<CallMemory.Block>();
    var contents = new ArrayList<byte[]>();
    for (int i = 0; i < 400; i++) {
      byte[] bytes = pattern(i, random.nextInt(9000, 18_000 << random.nextInt(5)));
      CallMemory.Block block = memory.take(bytes.length);
      if (block != null) {
        Bytes.fill(block.slice, bytes);
        lent.add(block);
        contents.add(bytes);
      }
      assertThat(fabric.client().status().registeredBytes()).isLessThanOrEqualTo(1 << 20);
      while (!lent.isEmpty() && (i == 399 || random.nextInt(5) < 2)) {
        int index = random.nextInt(lent.size());
        Bytes.assertHolds(lent.get(index).slice, contents.remove(index));
        lent.remove(index).close();
      }
    }
    try (var whole = memory.take(1 << 20)) {
      assertThat(whole).isNotNull();
    }
    memory.close();
    until("all is free", () -> fabric.client().status().registeredBytes() == 0);
  }

  @Test
  void aLeaseThatNobodyCameForIsTakenBack() {
    var client = new Service(fabric).client();
    await(client.callForLease(new byte[BYTES], PATIENCE).thenApply(ReplyLease::length));
    client.close();

    until(
        "the memory is free",
        () -> {
          System.gc();
          return fabric.client().status().registeredBytes() == 0;
        });
  }

  @Test
  void aServersKeyOpensNothingOfAnotherConnectionAndEndsWithItsOwn() {
    var played = new Played();
    RemoteMemory granted = played.ask();
    var other = new Played();
    assertThat(other.ask().key()).isNotEqualTo(granted.key());

    var bystanders = regionOf(fabric.server(), ONE);
    var link = fabric.connect();
    await(link.server().write(bystanders, granted));
    played.client.close();
    until(
        "the key is revoked",
        () -> link.server().write(bystanders, granted).handle((_, e) -> e != null).join());
  }

  @Test
  void aRequestOffersABlockLikeTheLatestReplysUntilRepliesNeedNone() {
    var played = new Played();
    played.ask();
    played.server.send(new CallFrame.Reply(played.slot, Body.transferred(BYTES)));
    await(played.call).close();

    var offers = new ArrayList<Long>();
    for (int i = 0; i < 20; i++) {
      var call = played.client.callForLease(ONE, PATIENCE);
      CallFrame.Request request = played.server.nextRequest();
      offers.add(request.target() == null ? 0 : request.target().length());
      played.server.send(
          new CallFrame.Reply(request.slot(), Body.copied(MemorySegment.ofArray(ONE))));
      assertLease(await(call), ONE, false);
    }

    assertThat(offers).startsWith(32L << 10).endsWith(0L);
  }

  @Test
  void aServerCannotReadWhatItMayWrite() {
    var played = new Played();
    thrown(played.server.channel().queuePair().read(fabric.server().allocate(BYTES), played.ask()));
  }

  @ParameterizedTest
  @ValueSource(strings = {"twice", "too much", "claims more", "claims without asking"})
  void aServerThatAbusesAskingLosesItsConnection(String fault) {
    var played = new Played();
    if (fault.equals("twice") || fault.equals("claims more")) {
      played.ask();
    }

    played.server.send(
        switch (fault) {
          case "twice" -> new CallFrame.Ask(played.slot, BYTES);
          case "too much" -> new CallFrame.Ask(played.slot, OPTIONS.maxBodyBytes() + 1);
          default -> new CallFrame.Reply(played.slot, Body.transferred(BYTES + 1));
        });

    failed(played.call, true, Kind.PROTOCOL);
  }

  @Test
  void aClientThatGrantsNothingKeepsNoTurnAndItsCancellationIsAnswered() {
    var service = new Service(fabric, OPTIONS.withMaxCalls(1));
    service.handler = call -> call.reply(pattern(1, BYTES));
    var silent = RawEnd.connect(fabric, service.server).greetAsClient();
    var body = Body.copied(MemorySegment.ofArray(ONE));
    silent.send(new CallFrame.Request(0, body, BYTES, 0, null, null, true));
    assertThat(silent.next()).isEqualTo(new CallFrame.Ask(0, BYTES));

    assertSame(await(service.client().call(ONE)), pattern(1, BYTES));

    silent.send(new CallFrame.Cancel(0));
    assertThat(silent.next()).isEqualTo(new CallFrame.Failure(0, CallFrame.Reason.STOPPED));
    silent.send(new CallFrame.Grant(0, null));
    silent.send(new CallFrame.Request(0, body, BYTES, 0, null, null, false));
    assertThat(silent.next()).isInstanceOf(CallFrame.Reply.class);
  }
}
