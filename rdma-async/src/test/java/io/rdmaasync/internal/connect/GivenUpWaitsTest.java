package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Admission;
import io.rdmaasync.Connector;
import io.rdmaasync.Endpoint;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Await;
import java.util.ArrayList;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A wait for an accept or a connect that is given up takes no connection, and leaks none. */
class GivenUpWaitsTest extends Rig {
  enum Way {
    GET_TIMES_OUT,
    GET_IS_INTERRUPTED,
    STAGES_GET_TIMES_OUT,
    STAGE_TIMES_OUT,
    STAGE_IS_CANCELLED;

    void giveUp(CompletableFuture<QueuePair> future) {
      switch (this) {
        case GET_TIMES_OUT ->
            assertThatThrownBy(() -> future.get(1, MILLISECONDS))
                .isInstanceOf(TimeoutException.class);
        case GET_IS_INTERRUPTED -> {
          Thread.currentThread().interrupt();
          assertThatThrownBy(future::get).isInstanceOf(InterruptedException.class);
        }
        case STAGES_GET_TIMES_OUT -> GET_TIMES_OUT.giveUp(future.thenApply(made -> made));
        case STAGE_TIMES_OUT ->
            assertThat(Await.thrown(future.thenApply(made -> made).orTimeout(1, MILLISECONDS)))
                .isInstanceOf(TimeoutException.class);
        case STAGE_IS_CANCELLED ->
            assertThat(future.thenApply(made -> made).cancel(false)).isTrue();
      }
    }
  }

  private final CompletableFuture<Admission> admitted = new CompletableFuture<>();

  @ParameterizedTest
  @EnumSource
  void aNewAcceptGetsTheConnectionAndTheOldOneTheNext(Way way) {
    var acceptor = bind(DEFAULTS);
    var left = acceptor.accept();
    way.giveUp(left);

    assertAccepts(await(connect(acceptor, DEFAULTS)), acceptor.accept());
    assertAccepts(await(connect(acceptor, DEFAULTS)), left);
  }

  @Test
  void anAcceptThatWasLeftFailsOnceTheAcceptorIsClosed() {
    var acceptor = bind(DEFAULTS);
    var left = acceptor.accept();
    Way.GET_TIMES_OUT.giveUp(left);
    acceptor.close();

    failure(left, Kind.CLOSED);
  }

  @Test
  void timeOutsThatRaceWithConnectionsLoseAndRepeatNone() throws Exception {
    var acceptor = bind(DEFAULTS);
    var clients = Stream.generate(() -> connect(acceptor, DEFAULTS)).limit(100).toList();
    var random = new Random(1);
    var seen = new ArrayList<Endpoint>();
    var accept = acceptor.accept();
    while (seen.size() < clients.size()) {
      try {
        seen.add(fabric.own(accept.get(random.nextInt(200), MICROSECONDS)).connection().remote());
        accept = acceptor.accept();
      } catch (TimeoutException e) {
        accept = random.nextBoolean() ? accept : acceptor.accept();
      }
    }
    assertThat(seen)
        .containsExactlyInAnyOrderElementsOf(
            awaitAll(clients).stream().map(client -> client.connection().local()).toList());
  }

  @ParameterizedTest
  @EnumSource
  void aNewConnectTakesOverAndTheOldOneConnectsAnew(Way way) {
    var acceptor = bindHeldBack();
    var connector = Connector.to(fabric.client(), acceptor.localAddress(), counted);
    var left = connector.connect();
    way.giveUp(left);

    var next = connector.connect();
    admitted.complete(Admission.accept());
    assertAccepts(fabric.own(await(next)), acceptor.accept());
    assertThat(made).hasSize(1);
    assertAccepts(fabric.own(await(left)), acceptor.accept());
    assertThat(made).hasSize(2);
  }

  @ParameterizedTest
  @EnumSource
  void anotherWaitOnAConnectGetsItsConnection(Way way) {
    var acceptor = bindHeldBack();
    var left = Connector.to(fabric.client(), acceptor.localAddress(), counted).connect();
    way.giveUp(left);
    admitted.complete(Admission.accept());
    var accepted = acceptor.accept();
    await(accepted);

    assertAccepts(fabric.own(await(left)), accepted);
    assertThat(made).hasSize(1);
  }

  @Test
  void aConnectionThatNobodyComesBackForIsClosed() {
    var acceptor = bindHeldBack();
    var left = Connector.to(fabric.client(), acceptor.localAddress()).connect();
    Way.GET_TIMES_OUT.giveUp(left);
    admitted.complete(Admission.accept());

    assertThat(await(fabric.own(await(acceptor.accept())).closed()).kind())
        .isEqualTo(Kind.PEER_LOST);
    assertAccepts(fabric.own(await(left)), acceptor.accept());
  }

  @Test
  void aNewConnectDoesNotFailWithTheAttemptThatItTookOver() {
    var asked = new AtomicInteger();
    var acceptor =
        bind(
            DEFAULTS.withAdmission(
                _ ->
                    asked.incrementAndGet() == 1 ? admitted : completedFuture(Admission.accept())));
    var connector = Connector.to(fabric.client(), acceptor.localAddress());
    Way.GET_TIMES_OUT.giveUp(connector.connect());

    var next = connector.connect();
    admitted.complete(Admission.reject("the first is refused"));
    assertAccepts(fabric.own(await(next)), acceptor.accept());
  }

  private Acceptor bindHeldBack() {
    return bind(DEFAULTS.withAdmission(_ -> admitted));
  }

  private void assertAccepts(QueuePair client, CompletableFuture<QueuePair> accept) {
    assertThat(fabric.own(await(accept)).connection().remote())
        .isEqualTo(client.connection().local());
  }
}
