package io.rdmaasync.internal.queue;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric;
import java.util.ArrayList;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What the poller's new thread inherits from one that a stage blocks. */
class TakeOverTest {
  private final Fabric fabric = Fabric.named("in-process");
  private final CompletableFuture<Thread> blocked = new CompletableFuture<>();
  private final CompletableFuture<Void> gate = new CompletableFuture<>();

  @AfterEach
  void close() {
    gate.complete(null);
    fabric.close();
  }

  @Test
  void stagesBehindTheBlockedOneRunOnceAndNoMessageCountsAsLost() {
    var pair = fabric.connect();
    var runs = new AtomicInteger();
    var behind = new ArrayList<CompletableFuture<?>>();
    var batch = pair.client().batch();
    for (int i = 0; i < 10; i++) {
      var receive = pair.server().recv(LocalMemory.empty());
      behind.add(receive.thenRun(runs::incrementAndGet));
      if (i == 3) {
        var _ = receive.thenRun(this::block);
      }
      behind.add(receive.thenRun(runs::incrementAndGet));
      batch.send(LocalMemory.empty());
    }
    await(batch.submit());

    awaitAll(behind);
    Thread retired = await(blocked);
    gate.complete(null);
    until("the retired thread has ended", () -> !retired.isAlive());
    assertThat(runs).hasValue(20);
    pair.server().close();
    assertThat(await(pair.server().closed()).kind()).isEqualTo(Kind.CLOSED);
  }

  @Test
  void aDeviceClosesWhileTheStageOfAFailedReceiveBlocks() {
    var device = fabric.client();
    var queuePair = device.createQueuePair();
    var _ = queuePair.recv(LocalMemory.empty()).whenComplete((_, _) -> block());
    var behind = queuePair.recv(LocalMemory.empty());

    await(inBackground(device::close));
    assertThat(await(blocked).isAlive()).isTrue();
    assertThat(behind).isCompletedExceptionally();
  }

  private void block() {
    blocked.complete(Thread.currentThread());
    gate.join();
  }
}
