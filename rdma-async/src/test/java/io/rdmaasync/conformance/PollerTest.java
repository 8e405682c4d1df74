package io.rdmaasync.conformance;

import static io.rdmaasync.Access.REMOTE_READ;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.readTarget;
import static io.rdmaasync.conformance.Bytes.setWord;
import static io.rdmaasync.conformance.Bytes.word;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.PollerOptions.Idle;
import io.rdmaasync.conformance.Fabric.Pair;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.foreign.Arena;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;

class PollerTest {
  @ConformanceTest
  void plainStagesRunOnAPlatformThreadAndAsyncOnesOnVirtualThreads(Fabric fabric) {
    var pair = fabric.connect();
    Thread poller = await(Pollers.onPoller(pair, Thread::currentThread));
    assertThat(poller.isVirtual()).isFalse();
    assertThat(poller).isNotSameAs(Thread.currentThread());

    var derived = Pollers.onPoller(pair, () -> 0).thenApplyAsync(_ -> Thread.currentThread());
    assertThat(await(derived).isVirtual()).isTrue();
  }

  @ConformanceTest
  void connectionFuturesFinishOnVirtualThreads(Fabric fabric) {
    var acceptor = fabric.bind(fabric.server(), ConnectionOptions.defaults());
    var accepted = new CompletableFuture<Thread>();
    var connected = new CompletableFuture<Thread>();
    var watched = new CompletableFuture<Void>();
    var options = ConnectionOptions.defaults().withBeforeConnect(_ -> await(watched));
    acceptor.accept().thenRun(() -> accepted.complete(Thread.currentThread()));
    Connector.to(fabric.client(), acceptor.localAddress(), options)
        .connect()
        .thenRun(() -> connected.complete(Thread.currentThread()));
    watched.complete(null);
    assertThat(await(accepted).isVirtual()).isTrue();
    assertThat(await(connected).isVirtual()).isTrue();
  }

  @ConformanceTest
  void waitingOnThePollerFailsAtOnceAndSaysWhy(Fabric fabric) {
    var pair = fabric.connect();
    var never = fabric.connect().client().recv(LocalMemory.empty());
    for (var future : List.of(never, never.thenApply(received -> received))) {
      assertThat(thrown(Pollers.onPoller(pair, future::join))).hasMessageContaining("poller");
      assertThat(thrown(Pollers.onPoller(pair, () -> await(future))))
          .hasMessageContaining("poller");
    }
    assertThat(never).isNotDone();

    var finished = Pollers.onPoller(pair, () -> 42);
    await(finished);
    assertThat(await(Pollers.onPoller(pair, finished::join))).isEqualTo(42);
  }

  @ConformanceTest
  void aThrowingStageHarmsNoOtherOperation(Fabric fabric) {
    var pair = fabric.connect();
    var error = new StackOverflowError("from a stage");
    var throwing =
        Pollers.onPoller(
            pair,
            () -> {
              throw error;
            });
    assertThat(thrown(throwing)).isSameAs(error);
    assertThat(await(Pollers.onPoller(pair, () -> 1))).isOne();
  }

  @ConformanceTest
  void aBlockingStageIsLoggedWithItsStackAndPollingGoesOn(Fabric fabric) {
    var pair = fabric.connect();
    var release = new Semaphore(0);
    var held = new CompletableFuture<Void>();
    var log = new ByteArrayOutputStream();
    PrintStream stderr = System.err;
    System.setErr(new PrintStream(log, true, StandardCharsets.UTF_8));
    try {
      Pollers.onPoller(pair, () -> blockInAStage(held, release));
      await(held);
      pair.flush();
      until(
          "the stack is logged",
          () -> log.toString(StandardCharsets.UTF_8).contains("blockInAStage"));
    } finally {
      System.setErr(stderr);
      release.release();
    }
    pair.flush();
  }

  private static boolean blockInAStage(CompletableFuture<Void> held, Semaphore release) {
    held.complete(null);
    release.acquireUninterruptibly();
    return true;
  }

  @ConformanceTest
  void withACompletionExecutorStagesMayBlock(Fabric fabric) {
    Executor executor = task -> Thread.ofVirtual().name("chosen").start(task);
    var pair = connect(fabric, PollerOptions.defaults().withCompletionExecutor(executor));
    var blocked = new CompletableFuture<String>();
    var stage =
        Pollers.onPoller(
            pair,
            () -> {
              var next = pair.client().recv(LocalMemory.empty());
              blocked.complete(Thread.currentThread().getName());
              return next.join();
            });
    assertThat(await(blocked)).isEqualTo("chosen");
    pair.flush();
    await(pair.server().send(LocalMemory.empty()));
    assertThat(await(stage).length()).isZero();
  }

  @ConformanceTest
  void futuresFinishThoughTheirExecutorRejectsThem(Fabric fabric) {
    var executor = Executors.newSingleThreadExecutor();
    executor.close();
    var pair = connect(fabric, PollerOptions.defaults().withCompletionExecutor(executor));
    assertThat(await(Pollers.onPoller(pair, () -> 1))).isOne();
  }

  @ConformanceTest
  void noCompletionIsMissedInAnyIdleMode(Fabric fabric) {
    for (Idle idle : Idle.values()) {
      var pair = connect(fabric, PollerOptions.defaults().withIdle(idle));
      var source = fabric.server().allocate(8, REMOTE_READ);
      var target = readTarget(pair.client().domain(), 8);
      var random = new SplittableRandom(1);
      for (int i = fabric.scale(100, 20); i > 0; i--) {
        setWord(source, 0, i);
        await(pair.client().read(target, source.remote()));
        assertThat(word(target, 0)).isEqualTo(i);
        // Meets the poller at different points on its way to sleep.
        LockSupport.parkNanos(random.nextInt(200_000));
      }
      Supplier<CompletableFuture<Void>> read = () -> pair.client().read(target, source.remote());
      awaitAll(Stream.generate(read).limit(fabric.scale(1000, 100)).toList());
      pair.client().domain().close();
    }
  }

  @ConformanceTest
  void anIdlePollerUsesNextToNoProcessorTime(Fabric fabric) {
    var pair = fabric.connect();
    long poller = await(Pollers.onPoller(pair, Thread::currentThread)).threadId();
    var threads = ManagementFactory.getThreadMXBean();
    var receive = pair.client().recv(LocalMemory.empty());
    long before = threads.getThreadCpuTime(poller);
    for (int i = 0; i < 10; i++) {
      staysPending(receive);
    }
    // A poller that spins would take a whole second, and far more than this on a busy machine too.
    assertThat(threads.getThreadCpuTime(poller) - before)
        .isLessThan(fabric.scale(20, 50) * 1_000_000L);
  }

  @ConformanceTest
  void largeRegistrationsAreRefusedOnThePollerAndHaveAnAsynchronousForm(Fabric fabric) {
    var pair = fabric.connect();
    Device device = fabric.client();
    var segment = Arena.ofAuto().allocate(2 << 20);
    assertThat(thrown(Pollers.onPoller(pair, () -> device.allocate(2 << 20))))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("allocateAsync");
    assertThat(thrown(Pollers.onPoller(pair, () -> device.register(segment))))
        .isInstanceOf(IllegalStateException.class);

    var allocating =
        Pollers.onPoller(pair, () -> device.allocateAsync(2 << 20, MemoryOptions.defaults()));
    assertThat(await(await(allocating)).length()).isEqualTo(2 << 20);
    var registering = Pollers.onPoller(pair, () -> device.registerAsync(segment));
    assertThat(await(await(registering)).segment().address()).isEqualTo(segment.address());
  }

  private static Pair connect(Fabric fabric, PollerOptions poller) {
    var options = ConnectionOptions.defaults();
    return fabric.connect(fabric.open(poller), options, fabric.server(), options);
  }
}
