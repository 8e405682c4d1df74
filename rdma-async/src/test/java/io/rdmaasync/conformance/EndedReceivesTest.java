package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.setWord;
import static io.rdmaasync.conformance.Bytes.word;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A wait for a message that times out, is interrupted or is cancelled loses and keeps nothing. */
class EndedReceivesTest {
  private static final Duration SHORT = Duration.ofMillis(20);

  @ConformanceTest
  void aChannelsMessageGoesToTheCallAfterOneThatEnded(Fabric fabric) throws Exception {
    var ends = Channels.open(fabric);
    assertThatThrownBy(() -> ends.server().recv(SHORT)).isInstanceOf(TimeoutException.class);
    assertInterruptible(() -> ends.server().recv(PATIENCE));
    ends.client().send(new byte[] {1});
    ends.client().send(new byte[] {2});
    assertThat(ends.server().recv(PATIENCE).orElseThrow()).containsExactly(1);
    assertThat(ends.server().recv(PATIENCE).orElseThrow()).containsExactly(2);
    ends.server().close();
    assertThatThrownBy(() -> ends.server().recv(PATIENCE)).isInstanceOf(RdmaException.class);
  }

  @ConformanceTest
  void timeOutsThatRaceWithMessagesLoseNone(Fabric fabric) throws InterruptedException {
    var ends = Channels.open(fabric);
    int count = fabric.scale(2000, 100);
    var sender =
        inBackground(
            () ->
                IntStream.range(0, count)
                    .forEach(i -> ends.client().send(ByteBuffer.allocate(4).putInt(0, i)).join()));
    for (int received = 0, tries = 0; received < count; tries++) {
      try {
        byte[] message = ends.server().recv(Duration.ofNanos(tries % 50 * 1000L)).orElseThrow();
        assertThat(ByteBuffer.wrap(message).getInt()).isEqualTo(received++);
      } catch (TimeoutException e) {
        assertThat(sender).isNotCompletedExceptionally();
      }
    }
    await(sender);
  }

  @ConformanceTest
  void cancelledCallsDoNotCountTowardsAChannelsLimit(Fabric fabric) {
    var options = Channels.options(Channels.TINY).withReceiveDepth(4).withBacklogLimit(0);
    var channel = fabric.connect(options).server().channel();
    var live = Stream.generate(channel::recv).limit(3).toList();
    for (int i = 0; i < 100; i++) {
      assertThat(channel.recv().cancel(false)).as("call %d waited", i).isTrue();
    }
    assertThat(channel.recv()).isNotDone();
    failure(channel.recv(), Kind.OVERLOADED);
    assertThat(live).noneMatch(CompletableFuture::isDone);
  }

  @ConformanceTest
  void cancelledCallsAreFreedThoughNothingElseMoves(Fabric fabric) {
    var raw = fabric.connect(QueuePairOptions.defaults().withReceiveDepth(1)).server();
    var channel = Channels.open(fabric, Channels.TINY).client();
    // These fill the queues and the window, and stay at the front.
    IntStream.range(0, 2).forEach(_ -> raw.recv(LocalMemory.empty()));
    IntStream.range(0, 10).forEach(_ -> channel.send(new byte[5000]));
    channel.recv();
    var calls = new ArrayList<CompletableFuture<?>>();
    for (int i = 0; i < 1000; i++) {
      calls.addAll(
          List.of(raw.recv(LocalMemory.empty()), channel.send(new byte[8]), channel.recv()));
    }
    var references = calls.stream().map(WeakReference::new).toList();
    calls.forEach(call -> call.cancel(false));
    calls.clear();
    until(
        "all but a few cancelled calls are collected",
        () -> {
          System.gc();
          return references.stream().filter(reference -> !reference.refersTo(null)).count() <= 64;
        });
  }

  @ConformanceTest
  void aSharedQueuesMessageGoesToTheCallAfterOneThatEnded(Fabric fabric) throws Exception {
    if (Refusals.lacksSharedQueues(fabric)) {
      return;
    }
    var shared = fabric.server().createSharedReceiveQueue(4);
    var client =
        fabric
            .connect(
                QueuePairOptions.defaults(),
                QueuePairOptions.defaults().withSharedReceiveQueue(shared))
            .client();
    var inbox = fabric.server().allocate(16);
    shared.provide(inbox.slice(0, 8));
    shared.provide(inbox.slice(8, 8));
    assertThatThrownBy(() -> shared.take(SHORT)).isInstanceOf(TimeoutException.class);
    assertInterruptible(() -> shared.take(PATIENCE));

    var message = fabric.client().allocate(8);
    for (long i = 1; i <= 2; i++) {
      setWord(message, 0, i);
      await(client.send(message));
    }
    var first = shared.take(PATIENCE);
    assertThat(word(first.buffer(), 0)).isEqualTo(1);
    assertThat(first.length()).isEqualTo(8);
    until("both have arrived", () -> first.queuePair().counters().operations() == 2);
    shared.close();
    assertThat(word(shared.take(Duration.ZERO).buffer(), 0)).isEqualTo(2);
    failure(shared.take(), Kind.CLOSED);
    await(inbox.idle());
  }

  @ConformanceTest
  void aProvidedBufferOutlivesAQueuePairThatBreaksOnIt(Fabric fabric) throws Exception {
    if (Refusals.lacksSharedQueues(fabric)) {
      return;
    }
    var shared = fabric.server().createSharedReceiveQueue(4);
    var options = QueuePairOptions.defaults().withSharedReceiveQueue(shared);
    var broken = fabric.connect(QueuePairOptions.defaults(), options);
    var healthy = fabric.connect(QueuePairOptions.defaults(), options);
    var buffer = fabric.server().allocate(8);
    shared.provide(buffer);
    broken.client().send(fabric.client().allocate(64));
    await(broken.server().closed());
    await(healthy.client().send(fabric.client().allocate(8)));
    var delivery = shared.take(PATIENCE);
    assertThat(delivery.queuePair()).isSameAs(healthy.server());
    assertThat(delivery.buffer()).isSameAs(buffer);

    buffer.close();
    shared.provide(buffer);
    failure(shared.take(), Kind.CLOSED);
    var waiting = shared.take();
    staysPending(waiting);
    shared.close();
    failure(waiting, Kind.CLOSED);
  }

  private static void assertInterruptible(Callable<?> wait) {
    var task = new FutureTask<>(wait);
    Thread thread = Thread.startVirtualThread(task);
    until("the thread is parked", () -> thread.getState() == Thread.State.TIMED_WAITING);
    thread.interrupt();
    assertThat(Await.thrown(task)).isInstanceOf(InterruptedException.class);
  }
}
