package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionRequest;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.internal.runtime.PrintableText;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The acceptor's limits, and its admission hook. */
class StrangersTest extends Rig {
  @Test
  void garbageCostsNoQueuePairAndFewLogLines() throws IOException {
    var acceptor = bind(counted);
    for (int i = 0; i < 200; i++) {
      try (var peer = RawPeer.to(acceptor.localAddress())) {
        peer.send(i == 0 ? "GET / HTTP/1.1\r\n\r\n".getBytes(US_ASCII) : Bytes.pattern(i, 100));
        peer.readToEnd();
      }
    }
    assertThat(made).isEmpty();
    assertServes(acceptor, DEFAULTS);
    awaitLogged("failed");
    assertThat(log().lines()).hasSizeBetween(1, 10);
  }

  @Test
  void silentAndSlowPeersGiveWayOldestFirst() throws IOException {
    var acceptor = bind(counted.withMaxHandshakes(8).withConnectTimeout(Duration.ofSeconds(6)));
    byte[] hello = RawPeer.hello(LinkLayer.SOFTWARE).encodeFirst();
    var strangers = new ArrayList<RawPeer>();
    for (int i = 0; i < 40; i++) {
      strangers.add(stranger(acceptor));
      strangers.getLast().send(Arrays.copyOf(hello, i));
    }
    for (var evicted : strangers.subList(0, 32)) {
      assertThat(evicted.readToEnd()).contains("maxHandshakes");
    }
    assertThat(made).isEmpty();
    assertServes(acceptor, DEFAULTS);
    assertThat(strangers.get(32).readToEnd()).contains("maxHandshakes");
  }

  @Test
  void aPeerThatFallsSilentAfterItsHelloGivesWay() throws IOException {
    var acceptor = bind(DEFAULTS.withMaxHandshakes(1).withConnectTimeout(Duration.ofSeconds(9)));
    try (var relay = new Relay(acceptor.localAddress())) {
      var _ = connect(relay.address(), DEFAULTS);
      relay.pass(2);

      assertServes(acceptor, DEFAULTS);
      awaitLogged("failed");
      assertThat(log()).contains("maxHandshakes").doesNotContain("time-out");
    }
  }

  @Test
  void aSilentPeerIsDroppedAtTheDeadlineWithoutAWarning() throws IOException {
    var acceptor = bind(counted.withConnectTimeout(BRIEF));
    stranger(acceptor).close();
    assertThat(stranger(acceptor).readToEnd()).contains("time-out");
    assertThat(made).isEmpty();
    assertThat(log()).isEmpty();
  }

  @Test
  void aNewcomerWaitsWhileEveryHandshakeHasARequest() throws InterruptedException {
    var asked = new AtomicInteger();
    var answer = new CompletableFuture<Admission>();
    var acceptor =
        bind(
            DEFAULTS
                .withMaxHandshakes(2)
                .withAdmission(
                    _ -> {
                      asked.incrementAndGet();
                      return answer;
                    }));
    var first = List.of(connect(acceptor, DEFAULTS), connect(acceptor, DEFAULTS));
    until("both have asked", () -> asked.get() == 2);

    var newcomer = connect(acceptor, DEFAULTS);
    Thread.sleep(BRIEF);
    assertThat(asked).hasValue(2);
    answer.complete(Admission.accept());
    assertThat(awaitAll(first)).hasSize(2);
    await(newcomer);
  }

  @Test
  void connectionsThatNobodyAcceptsAreLimited() {
    var acceptor = bind(counted.withMaxUnaccepted(2));
    await(connect(acceptor, DEFAULTS));
    await(connect(acceptor, DEFAULTS));

    assertThat(failure(connect(acceptor, DEFAULTS), Kind.REJECTED))
        .hasMessageContaining("maxUnaccepted");
    assertThat(made).hasSize(2);
    await(acceptor.accept());
    await(connect(acceptor, DEFAULTS));
  }

  @Test
  void peersWaitForAServerThatIsHeldUpForSeconds() throws InterruptedException {
    var acceptor = bind(DEFAULTS.withMaxUnaccepted(1));
    var first = acceptor.accept();
    var clients = Stream.generate(() -> connect(acceptor, DEFAULTS)).limit(4).toList();
    fabric.own(await(first));

    Thread.sleep(Duration.ofMillis(6500));

    assertThat(clients).noneMatch(CompletableFuture::isCompletedExceptionally);
    for (int i = 1; i < clients.size(); i++) {
      fabric.own(await(acceptor.accept()));
    }
    assertThat(awaitAll(clients)).noneMatch(client -> client.closed().isDone());
  }

  @Test
  void aServerThatHasStoppedAcceptingSaysSoBeforeTheTimeOut() {
    var acceptor = bind(DEFAULTS.withMaxUnaccepted(1).withConnectTimeout(Duration.ofSeconds(3)));
    await(connect(acceptor, DEFAULTS));
    fabric.own(await(acceptor.accept()));
    await(connect(acceptor, DEFAULTS));

    assertThat(failure(connect(acceptor, DEFAULTS), Kind.REJECTED))
        .hasMessageContaining("maxUnaccepted");
  }

  @Test
  void aPeerThatIsSlowToSpeakKeepsItsPlace() throws Exception {
    var acceptor = bind(DEFAULTS.withMaxHandshakes(1));
    var slow = stranger(acceptor);
    var newcomer = connect(acceptor, DEFAULTS);
    Thread.sleep(BRIEF);
    slow.send(RawPeer.hello(LinkLayer.INFINIBAND).encodeFirst());
    assertThat(slow.readToEnd()).contains("link layer");
    await(newcomer);
  }

  @Test
  void aBurstWaitsForAServerThatAcceptsSlowly() throws InterruptedException {
    var acceptor = bind(DEFAULTS.withMaxUnaccepted(2).withMaxHandshakes(4));
    var first = acceptor.accept();
    var clients = Stream.generate(() -> connect(acceptor, DEFAULTS)).limit(30).toList();
    fabric.own(await(first));
    for (int i = 1; i < clients.size(); i++) {
      Thread.sleep(10);
      fabric.own(await(acceptor.accept()));
    }
    assertThat(awaitAll(clients)).noneMatch(client -> client.closed().isDone());
  }

  @Test
  void aThousandClientsAtOnceAllGetIn() {
    int count = 1000;
    var acceptor = bind(DEFAULTS);
    var accepting =
        Await.inBackground(
            () -> {
              for (int i = 0; i < count; i++) {
                fabric.own(await(acceptor.accept()));
              }
            });
    var clients = new ArrayList<CompletableFuture<QueuePair>>();
    for (int i = 0; i < count; i++) {
      clients.add(connect(acceptor, DEFAULTS));
    }
    assertThat(awaitAll(clients)).noneMatch(client -> client.closed().isDone());
    await(accepting);
    fabric.close();
    until("every socket has closed, and so the loop", () -> loops().isEmpty());
  }

  @Test
  void theHookSeesTheRequestBeforeAnyQueuePairExists() {
    var seen = new CompletableFuture<ConnectionRequest>();
    var acceptor =
        bind(
            counted.withAdmission(
                request -> {
                  seen.complete(request);
                  return completedFuture(Admission.reject("not today"));
                }));

    var error = failure(connect(acceptor, DEFAULTS.withUserData(new byte[] {4})), Kind.REJECTED);

    assertThat(error).hasMessageEndingWith("the peer refused: not today");
    assertThat(await(seen).userData()).containsExactly(4);
    assertThat(await(seen).address().getAddress()).isEqualTo(fabric.address());
    assertThat(await(seen).certificates()).isEmpty();
    assertThat(made).isEmpty();
  }

  @Test
  void aFailingHookRejectsAndOnlyTheLogLearnsWhy() {
    var secret = new IllegalStateException("password=swordfish");
    var acceptor =
        bind(
            counted.withAdmission(
                request ->
                    switch (request.userData().length) {
                      case 0 -> throw secret;
                      case 1 -> failedFuture(secret);
                      case 2 -> completedFuture(null);
                      default -> null;
                    }));
    for (int length = 0; length < 4; length++) {
      assertThat(failure(connect(acceptor, DEFAULTS.withUserData(new byte[length])), Kind.REJECTED))
          .hasMessageEndingWith("admission hook failed");
    }
    awaitLogged("swordfish");
    assertThat(made).isEmpty();
  }

  @Test
  void aHookThatNeverAnswersEndsAtTheDeadline() {
    assertWorks(fabric.connect());
    var options = DEFAULTS.withAdmission(_ -> new CompletableFuture<>());
    var acceptor = bind(options.withConnectTimeout(BRIEF.multipliedBy(2)));
    assertThat(failure(connect(acceptor, DEFAULTS), Kind.REJECTED))
        .hasMessageContaining("waiting for the admission hook");
  }

  @Test
  void aPeersTextStaysOnOneBoundedLine() throws IOException {
    var peer = stranger(bind(DEFAULTS));
    peer.send((HandshakeFrame.MAGIC + "\2\0\14\0a\nWARN\33[2Jb").getBytes(US_ASCII));
    awaitLogged("a?WARN?[2Jb");

    var acceptor =
        bind(
            DEFAULTS.withAdmission(
                _ -> completedFuture(Admission.reject("\u00e9\n".repeat(9000)))));
    assertThat(failure(connect(acceptor, DEFAULTS), Kind.REJECTED).getMessage())
        .contains("\u00e9?\u00e9?")
        .hasSizeLessThan(PrintableText.MAX_BYTES);
  }
}
