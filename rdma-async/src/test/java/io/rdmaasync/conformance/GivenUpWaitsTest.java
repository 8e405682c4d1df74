package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A wait for a message that is given up takes nothing, or else the loss is reported. */
class GivenUpWaitsTest {
  /** The ways to give a future up without finishing it. */
  private enum Way {
    TIMED_OUT_GET(future -> timeOut(future)),
    POLL(
        future ->
            assertThatThrownBy(() -> future.get(0, MILLISECONDS))
                .isInstanceOf(TimeoutException.class)),
    INTERRUPTED_GET(
        future -> {
          Thread.currentThread().interrupt();
          assertThatThrownBy(future::get).isInstanceOf(InterruptedException.class);
        }),
    GET_WITHIN_A_LONGER_TIME_OUT(future -> timeOut(future.orTimeout(1, TimeUnit.HOURS))),
    GET_ON_A_STAGE(future -> timeOut(future.thenApply(item -> item))),
    CANCELLED_STAGE(future -> future.thenApplyAsync(item -> item).cancel(true)),
    TIMED_OUT_STAGE(future -> thrown(future.thenApply(item -> item).orTimeout(1, MILLISECONDS))),
    LONG_CHAIN(
        future ->
            Stream.<CompletableFuture<?>>iterate(future, CompletableFuture::copy)
                .skip(100)
                .findFirst()
                .orElseThrow()
                .cancel(false)),
    TIMED_OUT_CHAIN(
        future ->
            await(
                future
                    .copy()
                    .thenCompose(CompletableFuture::completedFuture)
                    .completeOnTimeout(null, 1, MILLISECONDS)));

    @SuppressWarnings("ImmutableEnumChecker") // they have no state
    final Consumer<CompletableFuture<?>> giveUp;

    Way(Consumer<CompletableFuture<?>> giveUp) {
      this.giveUp = giveUp;
    }
  }

  private static void timeOut(Future<?> future) {
    assertThatThrownBy(() -> future.get(1, MILLISECONDS)).isInstanceOf(TimeoutException.class);
  }

  private static void send(QueuePair from, QueuePair to, int number) {
    long unread = to.counters().unreadMessages();
    await(from.channel().send(new byte[] {(byte) number}));
    until("it is unread", () -> to.counters().unreadMessages() > unread);
  }

  @ConformanceTest
  void aChannelsMessageGoesToWhicheverTheCallerDoesNext(Fabric fabric) {
    var pair = fabric.connect(Channels.options(Channels.TINY));
    MessageChannel channel = pair.server().channel();
    for (Way way : Way.values()) {
      var left = channel.recv();
      way.giveUp.accept(left);
      send(pair.client(), pair.server(), 1);
      send(pair.client(), pair.server(), 2);
      send(pair.client(), pair.server(), 3);

      assertThat(Channels.next(channel)).as("%s", way).containsExactly(1);
      assertThat(await(left).orElseThrow()).as("%s", way).containsExactly(2);
      assertThat(await(left).orElseThrow()).as("%s", way).containsExactly(2);
      assertThat(Channels.next(channel)).as("%s", way).containsExactly(3);
    }
  }

  @ConformanceTest
  void aReaderThatReadsAheadAndWaitsAgainKeepsTheOrder(Fabric fabric) {
    var pair = fabric.connect(Channels.options(Channels.TINY));
    MessageChannel channel = pair.server().channel();
    var ahead = new ArrayDeque<>(Stream.generate(channel::recv).limit(3).toList());
    for (int i = 0; i < 6; i++) {
      timeOut(ahead.element());
      send(pair.client(), pair.server(), i);
      assertThat(await(ahead.remove()).orElseThrow()).containsExactly(i);
      ahead.add(channel.recv());
    }
    timeOut(ahead.remove());
    send(pair.client(), pair.server(), 6);
    assertThat(await(ahead.remove()).orElseThrow()).containsExactly(6);
  }

  @ConformanceTest
  void aStageThatTimesOutAfterItHasHadARawMessageLosesNothing(Fabric fabric) {
    var pair = fabric.connect();
    var seen = new CompletableFuture<Received>();
    var reply =
        pair.server()
            .recv(LocalMemory.empty())
            .thenCompose(
                message -> {
                  seen.complete(message);
                  return new CompletableFuture<>();
                });
    await(pair.client().send(LocalMemory.empty()));
    await(seen);

    timeOut(reply);
    reply.cancel(false);

    var next = pair.server().recv(LocalMemory.empty());
    await(pair.client().send(LocalMemory.empty()));
    assertThat(await(next).length()).isZero();
  }

  @ConformanceTest
  void everyWayToComeBackToAFutureGetsItsMessage(Fabric fabric) {
    var pair = fabric.connect(Channels.options(Channels.TINY));
    List<Consumer<CompletableFuture<?>>> ways =
        List.of(
            CompletableFuture::join,
            future -> until("it is done", future::isDone),
            future -> until("it has succeeded", () -> future.state() == Future.State.SUCCESS),
            future -> until("it has a value", () -> future.getNow(null) != null),
            future -> await(future.thenRun(() -> {})),
            future -> await(CompletableFuture.completedFuture(1).thenCombine(future, (a, _) -> a)),
            future -> await(CompletableFuture.anyOf(future)),
            future -> await(CompletableFuture.allOf(future)));
    for (int i = 0; i < ways.size(); i++) {
      var left = pair.server().channel().recv();
      timeOut(left);
      send(pair.client(), pair.server(), i);

      ways.get(i).accept(left);

      assertThat(left.resultNow().orElseThrow()).containsExactly(i);
    }
    var left = pair.server().channel().recv();
    timeOut(left);
    pair.client().channel().close();
    assertThat(await(left)).isEmpty();
  }

  @ConformanceTest
  void aFutureWithAnotherStageOrWaiterStaysInLine(Fabric fabric) {
    var channels = Channels.open(fabric);
    var first = channels.server().recv();
    var kept = new CompletableFuture<Optional<byte[]>>();
    first.thenAccept(kept::complete);
    first.thenApply(item -> item).cancel(false);
    timeOut(first);
    var second = channels.server().recv();
    var waiter = Await.inBackground(second::join);
    until("it waits", () -> second.getNumberOfDependents() > 0 || !waiter.isDone());
    timeOut(second);

    channels.client().send(new byte[] {1});
    channels.client().send(new byte[] {2});

    assertThat(await(kept).orElseThrow()).containsExactly(1);
    await(waiter);
    assertThat(second.resultNow().orElseThrow()).containsExactly(2);
  }

  @ConformanceTest
  void waitsThatEndJustAsMessagesComeLoseAndRepeatNone(Fabric fabric) {
    long seed = Long.getLong("rdma.seed", 1);
    int count = fabric.scale(3000, 150);
    var channels = Channels.open(fabric);
    var sending =
        Await.inBackground(
            () -> {
              var pauses = new SplittableRandom(seed);
              for (int i = 0; i < count; i++) {
                channels.client().send(ByteBuffer.allocate(4).putInt(0, i));
                LockSupport.parkNanos(pauses.nextInt(200_000));
              }
            });
    var random = new SplittableRandom(seed + 1);
    CompletableFuture<Optional<byte[]>> call = channels.server().recv();
    for (int expected = 0; expected < count; ) {
      Optional<byte[]> message = tryOnce(call, random);
      if (message.isPresent()) {
        assertThat(ByteBuffer.wrap(message.get()).getInt())
            .as("seed %d", seed)
            .isEqualTo(expected++);
      }
      if (message.isPresent() || random.nextBoolean()) {
        call = channels.server().recv();
      }
    }
    await(sending);
  }

  private static Optional<byte[]> tryOnce(
      CompletableFuture<Optional<byte[]>> call, SplittableRandom random) {
    long micros = random.nextInt(200);
    try {
      return switch (random.nextInt(3)) {
        case 0 -> call.get(micros, MICROSECONDS);
        case 1 -> call.thenApply(item -> item).get(micros, MICROSECONDS);
        default ->
            call.thenApply(item -> item)
                .completeOnTimeout(Optional.empty(), micros, MICROSECONDS)
                .join();
      };
    } catch (TimeoutException e) {
      return Optional.empty();
    } catch (InterruptedException | ExecutionException e) {
      throw new AssertionError(e);
    }
  }

  @ConformanceTest
  void aSharedQueuesMessageGoesToWhicheverTheCallerDoesNext(Fabric fabric) {
    if (!fabric.supports(Feature.SHARED_RECEIVE_QUEUES)) {
      assertThatThrownBy(() -> fabric.server().createSharedReceiveQueue(4))
          .isInstanceOf(RdmaException.class);
      return;
    }
    var shared = fabric.own(fabric.server().createSharedReceiveQueue(4));
    var pair =
        fabric.connect(
            QueuePairOptions.defaults(),
            QueuePairOptions.defaults().withSharedReceiveQueue(shared));
    var out = fabric.own(fabric.client().allocate(8));
    for (Way way : Way.values()) {
      shared.provide(fabric.own(fabric.server().allocate(8)));
      shared.provide(fabric.own(fabric.server().allocate(8)));
      var left = shared.take();
      way.giveUp.accept(left);
      await(pair.client().send(out.slice(0, 1)));
      await(pair.client().send(out.slice(0, 2)));

      assertThat(await(shared.take()).length()).as("%s", way).isEqualTo(1);
      assertThat(await(left).length()).as("%s", way).isEqualTo(2);
    }
  }

  @ConformanceTest
  void aRawReceiveThatIsPassedOverReportsItsMessageAsLost(Fabric fabric) {
    for (Way way : Way.values()) {
      for (boolean waitsFirst : List.of(true, false)) {
        try (var pair = fabric.connect()) {
          way.giveUp.accept(pair.server().recv(LocalMemory.empty()));
          var next = pair.server().recv(LocalMemory.empty());
          if (waitsFirst) {
            timeOut(next);
          }
          pair.client().send(LocalMemory.empty());
          pair.client().send(LocalMemory.empty());
          until("the messages are dealt with", () -> next.state() != Future.State.RUNNING);

          failure(next, Kind.MESSAGE_LOST);
          assertThat(await(pair.server().closed()).kind())
              .as("%s", way)
              .isEqualTo(Kind.MESSAGE_LOST);
        }
      }
    }
  }

  /** The timer looks at a future a tenth of a second after it was left, beside its waiter. */
  @ConformanceTest
  void rawReceivesThatAreWaitedForInManyShortTriesLoseNothing(Fabric fabric) {
    var pair = fabric.connect();
    var receives =
        Stream.generate(() -> pair.server().recv(LocalMemory.empty())).limit(200).toList();
    for (long start = System.nanoTime(); System.nanoTime() - start < 1_000_000_000L; ) {
      receives.forEach(receive -> assertThat(receive.isDone()).isFalse());
      receives.forEach(Way.POLL.giveUp);
    }

    receives.forEach(_ -> pair.client().send(LocalMemory.empty()));

    assertThat(Await.awaitAll(receives)).hasSize(200);
    assertThat(pair.server().closed()).isNotDone();
  }

  @ConformanceTest
  void aRawMessageThatComesJustAsAWaitEndsCountsAsSeen(Fabric fabric) throws Exception {
    var pair = fabric.connect();
    int count = fabric.scale(20_000, 200);
    var sending =
        Await.inBackground(
            () ->
                IntStream.range(0, count)
                    .forEach(_ -> await(pair.client().send(LocalMemory.empty()))));
    for (int i = 0; i < count; i++) {
      var receive = pair.server().recv(LocalMemory.empty());
      for (Received message = null; message == null; ) {
        try {
          message = receive.get(0, MILLISECONDS);
        } catch (TimeoutException e) {
          Await.jitter();
        }
      }
    }
    await(sending);
    assertThat(pair.server().closed()).isNotDone();
  }

  @ConformanceTest
  void aRawReceiveThatIsWaitedForAgainLosesNothingThoughMoreArePosted(Fabric fabric) {
    var pair = fabric.connect();
    var first = pair.server().recv(LocalMemory.empty());
    timeOut(first);
    var second = pair.server().recv(LocalMemory.empty());
    var third = new CompletableFuture<CompletableFuture<Received>>();
    var another =
        Await.inBackground(
            () -> {
              third.complete(pair.server().recv(LocalMemory.empty()));
              await(third.join());
            });
    await(third);
    for (int i = 0; i < 3; i++) {
      await(pair.client().send(LocalMemory.empty()));
    }

    await(another);
    await(first);
    await(second);
    assertThat(pair.server().closed()).isNotDone();
  }
}
