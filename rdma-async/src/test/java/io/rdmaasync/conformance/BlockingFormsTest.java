package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static java.time.Duration.ZERO;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Admission;
import io.rdmaasync.BufferPool;
import io.rdmaasync.BufferPool.Lease;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

/** The forms of accept, connect and acquire that take a time-out. */
class BlockingFormsTest {
  private static final Duration BRIEF = Duration.ofMillis(20);
  private static final Duration FOR_EVER = ChronoUnit.FOREVER.getDuration();
  private static final ConnectionOptions DEFAULTS = ConnectionOptions.defaults();

  private static BufferPool pool(Fabric fabric) {
    return fabric.client().createPool(PoolOptions.defaults().withBudgetBytes(4096));
  }

  private static void assertEndsEarly(Callable<?> brief, Callable<?> endless) {
    assertThatThrownBy(brief::call).isInstanceOf(TimeoutException.class);
    var waiting = new FutureTask<>(endless);
    Thread thread = Thread.startVirtualThread(waiting);
    until("it waits", () -> thread.getState() == Thread.State.WAITING);
    thread.interrupt();
    assertThat(thrown(waiting)).isInstanceOf(InterruptedException.class);
  }

  private static void assertFails(Callable<?> call, Kind kind) {
    assertThatThrownBy(call::call)
        .isInstanceOfSatisfying(RdmaException.class, e -> assertThat(e.kind()).isEqualTo(kind));
  }

  @ConformanceTest
  void acceptsThatEndEarlyLeaveTheConnectionToTheNext(Fabric fabric) throws Exception {
    var acceptor = fabric.bind(fabric.server(), DEFAULTS);
    assertThatThrownBy(() -> acceptor.accept(ZERO)).isInstanceOf(TimeoutException.class);
    assertEndsEarly(() -> acceptor.accept(BRIEF), () -> acceptor.accept(FOR_EVER));

    var client = Connector.to(fabric.client(), acceptor.localAddress()).connect(FOR_EVER);
    assertThatIllegalArgumentException().isThrownBy(() -> acceptor.accept(BRIEF.negated()));
    try (client;
        var server = acceptor.accept(PATIENCE)) {
      var received = server.recv(LocalMemory.empty());
      await(client.send(LocalMemory.empty()));
      await(received);
    }
    acceptor.close();
    assertFails(() -> acceptor.accept(PATIENCE), Kind.CLOSED);
  }

  @ConformanceTest
  void connectsThatEndEarlyLeaveNoQueuePair(Fabric fabric) {
    var acceptor =
        fabric.bind(
            fabric.server(), DEFAULTS.withAdmission(_ -> new CompletableFuture<Admission>()));
    var made = new CopyOnWriteArrayList<QueuePair>();
    var connector =
        Connector.to(
            fabric.client(), acceptor.localAddress(), DEFAULTS.withBeforeConnect(made::add));
    assertEndsEarly(
        () -> connector.connect(Duration.ofMillis(200)), () -> connector.connect(FOR_EVER));
    made.forEach(queuePair -> assertThat(await(queuePair.closed()).kind()).isEqualTo(Kind.CLOSED));

    var refusing =
        fabric.bind(
            fabric.server(),
            DEFAULTS.withAdmission(_ -> CompletableFuture.completedFuture(Admission.reject("no"))));
    assertFails(
        () -> Connector.to(fabric.client(), refusing.localAddress()).connect(PATIENCE),
        Kind.REJECTED);
  }

  @ConformanceTest
  void acquiresThatEndEarlyLeaveThePoolWhole(Fabric fabric) throws Exception {
    var pool = pool(fabric);
    assertThatIllegalArgumentException().isThrownBy(() -> pool.acquire(1, BRIEF.negated()));
    Thread.currentThread().interrupt();
    assertThatThrownBy(() -> pool.acquire(1, PATIENCE)).isInstanceOf(InterruptedException.class);

    try (Lease _ = pool.acquire(4096, ZERO)) {
      assertEndsEarly(() -> pool.acquire(1, BRIEF), () -> pool.acquire(1, FOR_EVER));
    }
    assertThat(pool.availableBytes()).isEqualTo(4096);
    pool.close();
    assertFails(() -> pool.acquire(1, PATIENCE), Kind.CLOSED);
  }

  @ConformanceTest
  void anAcquireThatThePollerMayNotWaitForTakesNoLease(Fabric fabric) throws Exception {
    var pair = fabric.connect();
    var pool = pool(fabric);
    try (Lease _ = pool.acquire(4096, ZERO)) {
      var onPoller =
          pair.server()
              .recv(LocalMemory.empty())
              .thenApply(
                  _ -> {
                    var call = new FutureTask<>(() -> pool.acquire(1, PATIENCE));
                    call.run();
                    return call.exceptionNow();
                  });
      await(pair.client().send(LocalMemory.empty()));
      until("the stage has run", onPoller::isDone);
      assertThat(await(onPoller)).isInstanceOf(IllegalStateException.class);
    }
    assertThat(pool.availableBytes()).isEqualTo(4096);
  }

  @Test
  void anItemThatComesAsTheWaitEndsIsReturned() throws Exception {
    try (var fabric = Fabric.named("in-process")) {
      QueuePair item = fabric.connect().client();
      Connector late = () -> arrivingOnCancel(item);
      assertThat(late.connect(BRIEF)).isSameAs(item);

      Connector interrupted =
          () -> {
            Thread.currentThread().interrupt();
            return arrivingOnCancel(item);
          };
      assertThat(interrupted.connect(PATIENCE)).isSameAs(item);
      assertThat(Thread.interrupted()).isTrue();
    }
  }

  @Test
  void anotherImplementationsFailureIsAnRdmaException() {
    var cause = new IOException("no route");
    Connector failing = () -> CompletableFuture.failedFuture(cause);
    assertThatThrownBy(() -> failing.connect(BRIEF))
        .isInstanceOf(RdmaException.class)
        .hasCause(cause);
  }

  private static <T> CompletableFuture<T> arrivingOnCancel(T item) {
    return new CompletableFuture<>() {
      @Override
      public boolean cancel(boolean mayInterrupt) {
        complete(item);
        return super.cancel(mayInterrupt);
      }
    };
  }

  @Test
  void connectThrowsTheSameTypeWhicheverTimeOutPasses() throws IOException {
    var brief = Duration.ofMillis(50);
    var patient = Duration.ofMinutes(1);
    try (var silent = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
        var device = Device.software()) {
      var address = (InetSocketAddress) silent.getLocalSocketAddress();
      var options = ConnectionOptions.defaults().withConnectTimeout(brief);
      assertThatThrownBy(() -> Connector.to(device, address).connect(brief))
          .isInstanceOf(TimeoutException.class);
      assertThatThrownBy(() -> Connector.to(device, address, options).connect(patient))
          .isInstanceOf(TimeoutException.class)
          .hasCauseInstanceOf(RdmaException.class);
    }
  }
}
