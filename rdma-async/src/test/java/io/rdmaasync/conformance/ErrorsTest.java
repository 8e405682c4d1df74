package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_ATOMIC;
import static io.rdmaasync.Access.REMOTE_READ;
import static io.rdmaasync.Access.REMOTE_WRITE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.readTarget;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Bytes.rightsToReadInto;
import static io.rdmaasync.conformance.Refusals.refuses;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.rdmaasync.Access;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

class ErrorsTest {
  private static final int REMOTE_ACCESS_ERROR = 10;

  private enum Fault {
    WRONG_KEY,
    MISSING_RIGHT,
    PAST_THE_END,
    BEFORE_THE_START,
    OTHER_DOMAIN
  }

  @ConformanceTest
  void aForbiddenWriteFailsAsAccess(Fabric fabric) {
    assertForbidden(fabric, "write", REMOTE_WRITE);
  }

  @ConformanceTest
  void aForbiddenReadFailsAsAccess(Fabric fabric) {
    assertForbidden(fabric, "read", REMOTE_READ);
  }

  @ConformanceTest
  void aForbiddenAtomicFailsAsAccess(Fabric fabric) {
    var qp = fabric.connect().client();
    if (!refuses(fabric, Feature.ATOMICS, () -> qp.fetchAndAdd(RemoteMemory.of(8, 8, 1), 1))) {
      assertForbidden(fabric, "fetchAndAdd", REMOTE_ATOMIC);
    }
  }

  private static void assertForbidden(Fabric fabric, String operation, Access needed) {
    for (Fault fault : Fault.values()) {
      var pair = fabric.connect();
      var domain = fault == Fault.OTHER_DOMAIN ? fabric.server().createDomain() : fabric.server();
      // Only the middle is registered, so a stray write would show.
      var memory =
          Arena.ofAuto().allocate(192, 64).copyFrom(MemorySegment.ofArray(pattern(1, 192)));
      Access[] rights =
          Stream.of(Access.values())
              .filter(right -> right != needed || fault != Fault.MISSING_RIGHT)
              .toArray(Access[]::new);
      RemoteMemory good = domain.register(memory.asSlice(64, 64), rights).remote();
      RemoteMemory bad =
          switch (fault) {
            case WRONG_KEY -> RemoteMemory.of(good.address(), 64, good.key() ^ 0x5a5a01);
            case PAST_THE_END ->
                RemoteMemory.of(
                    good.address() + (needed == REMOTE_ATOMIC ? 64 : 49), 64, good.key());
            case BEFORE_THE_START -> RemoteMemory.of(good.address() - 8, 64, good.key());
            case MISSING_RIGHT, OTHER_DOMAIN -> good;
          };
      var local = regionOf(fabric.client(), pattern(2, 16), rightsToReadInto(fabric.client()));

      CompletableFuture<?> future =
          switch (needed) {
            case REMOTE_WRITE -> pair.client().write(local, bad);
            case REMOTE_READ -> pair.client().read(local, bad);
            case REMOTE_ATOMIC -> pair.client().fetchAndAdd(bad, 1);
          };

      if (fabric.supports(Feature.COMPLETION_MEANS_DELIVERY)) {
        RdmaException failure = failure(future, Kind.ACCESS);
        assertThat(failure.operation()).as("%s", fault).hasValue(operation);
        assertThat(failure.status()).hasValue(REMOTE_ACCESS_ERROR);
        assertThat(failure.peer()).isPresent();
        assertThat(failure.batchIndex()).isEmpty();
        assertThat(await(pair.client().closed()).kind()).isEqualTo(Kind.ACCESS);
      } else if (needed == REMOTE_READ) {
        assertThat(thrown(future)).isInstanceOf(RdmaException.class);
      }
      assertBroke(pair.client());
      assertBroke(pair.server());
      assertSame(memory.toArray(ValueLayout.JAVA_BYTE), pattern(1, 192));
      assertHolds(local, pattern(2, 16));
    }
  }

  private static void assertBroke(QueuePair qp) {
    assertThat(await(qp.closed()).kind()).isNotIn(Kind.CLOSED, Kind.PEER_CLOSED);
  }

  @ConformanceTest
  void aReceiveTooSmallFailsAtBothEnds(Fabric fabric) {
    for (int size : new int[] {16, 20_000}) {
      var pair = fabric.connect();
      var target = fabric.server().allocate(size);
      var receive = pair.server().recv(target.slice(0, size - 1));
      var next = pair.server().recv(target);
      byte[] ones = new byte[size];
      Arrays.fill(ones, (byte) 1);

      var send = pair.client().send(regionOf(fabric.client(), ones));

      RdmaException first = failure(receive, Kind.RECEIVE_TOO_SMALL);
      assertThat(first.operation()).hasValue("recv");
      assertThat(failure(next, Kind.BROKEN).getCause()).isSameAs(first);
      if (fabric.supports(Feature.COMPLETION_MEANS_DELIVERY)) {
        assertThat(failure(send, Kind.RECEIVE_TOO_SMALL).operation()).hasValue("send");
      }
      assertBroke(pair.client());
      assertHolds(target.slice(size - 1, 1), new byte[1]);
    }
  }

  @ConformanceTest
  void theOtherOperationsFailWithTheFirstErrorAsTheirCause(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withSendDepth(4).withReceiveDepth(2));
    var qp = pair.client();
    var local = regionOf(fabric.client(), pattern(1, 8));
    var target = fabric.server().allocate(8, REMOTE_WRITE);
    var others = new ArrayList<CompletableFuture<?>>();
    for (int i = 0; i < 4; i++) {
      others.add(qp.recv(LocalMemory.empty()));
    }

    var bad = qp.read(readTarget(fabric.client(), 8), target.remote());
    if (!fabric.supports(Feature.COMPLETION_MEANS_DELIVERY)) {
      // The connection just breaks.
      others.add(bad);
      others.forEach(each -> assertThat(thrown(each)).isInstanceOf(RdmaException.class));
      return;
    }
    var writes = new ArrayList<CompletableFuture<?>>();
    for (int i = 0; i < 10; i++) {
      writes.add(qp.write(local, target.remote()));
    }

    RdmaException first = failure(bad, Kind.ACCESS);
    await(qp.closed());
    // The peer's word that it has ended can come before this end has polled its own error.
    writes.removeIf(
        write ->
            thrown(write) instanceof RdmaException e
                && e.kind() == Kind.PEER_LOST
                && !e.mayHaveTakenEffect());
    others.addAll(writes);
    var late = qp.send(local);
    others.add(late);
    others.forEach(each -> assertThat(failure(each, Kind.BROKEN).getCause()).isSameAs(first));
    assertThat(failure(late, Kind.BROKEN).mayHaveTakenEffect()).isFalse();
    assertThat(failure(late, Kind.BROKEN).operation()).hasValue("send");
    assertHolds(target, new byte[8]);
  }

  @ConformanceTest
  void aReadWithAStaleKeyFailsTheCallsOfAMessageChannelAsBroken(Fabric fabric) {
    var qp = fabric.connect(Channels.options(Channels.TINY)).client();
    var evicted = fabric.server().allocate(8, REMOTE_READ);
    RemoteMemory stale = evicted.remote();
    evicted.close();
    var receive = qp.channel().recv();

    Throwable first = thrown(qp.read(readTarget(fabric.client(), 8), stale));

    if (fabric.supports(Feature.COMPLETION_MEANS_DELIVERY)) {
      assertThat(failure(receive, Kind.BROKEN))
          .hasCause(first)
          .hasMessageContaining("earlier read");
      failure(qp.channel().send(new byte[1]), Kind.BROKEN);
      assertThat(await(qp.closed()).kind()).isEqualTo(Kind.ACCESS);
    } else {
      failure(receive, Kind.BROKEN, Kind.PEER_LOST);
    }
  }

  @ConformanceTest
  void oneConnectionsErrorLeavesTheOthersAlone(Fabric fabric) {
    var good = fabric.connect();
    var bad = fabric.connect();
    var receive = good.server().recv(LocalMemory.empty());
    thrown(bad.client().read(readTarget(fabric.client(), 8), RemoteMemory.of(8, 8, 12_345)));
    assertBroke(bad.server());
    await(good.client().send(LocalMemory.empty()));
    assertThat(await(receive).length()).isZero();
  }

  @ConformanceTest
  void badArgumentsThrowAndHarmNothing(Fabric fabric) {
    var pair = fabric.connect(QueuePairOptions.defaults().withMaxSlices(2));
    var qp = pair.client();
    var local = fabric.client().allocate(16);
    var remote = fabric.server().allocate(8, REMOTE_READ, REMOTE_WRITE).remote();
    var foreign = fabric.client().createDomain().allocate(8);
    var three = LocalMemory.of(local.slice(0, 1), local.slice(1, 1), local.slice(2, 1));

    assertIllegal("domain", () -> qp.send(foreign));
    assertIllegal("domain", () -> qp.recv(foreign));
    assertIllegal("domain", () -> qp.batch().write(foreign, remote));
    assertIllegal("slices", () -> qp.send(three));
    assertIllegal("slices", () -> qp.recv(three));
    assertIllegal("16", () -> qp.write(local, remote));
    assertIllegal("16", () -> qp.read(local, remote));
    assertThatIllegalStateException().isThrownBy(qp::channel);

    await(local.idle());
    pair.flush();
  }

  private static void assertIllegal(String named, Runnable call) {
    assertThatIllegalArgumentException().isThrownBy(call::run).withMessageContaining(named);
  }

  @ConformanceTest
  void theAdviceForALostPeerFitsTheDevice(Fabric fabric) {
    var client =
        fabric
            .client()
            .createQueuePair(
                QueuePairOptions.defaults()
                    .withRetryCount(1)
                    .withAckTimeout(Duration.ofMillis(50)));
    var server = fabric.server().createQueuePair();
    if (Refusals.lacks(fabric, Feature.ENDPOINT_CONNECT, client::endpoint)) {
      return;
    }
    // Ends that are connected by hand have no socket to tell of the loss, so the device must.
    await(client.connect(server.endpoint(fabric.address())));
    await(server.connect(client.endpoint(fabric.address())));
    var arrival = server.recv(LocalMemory.empty());
    await(client.send(LocalMemory.empty()));
    await(arrival);
    server.close();
    await(server.closed());

    String advice = failure(client.send(LocalMemory.empty()), Kind.PEER_LOST).getMessage();

    assertThat(List.of("4791", "withGidIndex", "withMtu"))
        .allMatch(word -> advice.contains(word) != fabric.isSoftware(), advice);
  }
}
