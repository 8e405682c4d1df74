package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.glue.LibcConstants.EINVAL;
import static io.rdmaasync.glue.LibcConstants.EIO;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.BufferPool;
import io.rdmaasync.Device;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.StreamOptions;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A device that will not destroy something. Memory that it may still reach is not used again. */
@Tag("standin")
class FailedDestroyTest {
  private static final int BLOCK = 4096;

  @RegisterExtension final StandIn standIn = new StandIn();

  private final List<Integer> undestroyed = new ArrayList<>();
  private Device device;
  private BufferPool pool;

  @BeforeEach
  void openAPoolOfOneBlock() {
    device = standIn.open();
    pool =
        device.createPool(
            PoolOptions.defaults().withSizeClasses(BLOCK, BLOCK).withBudgetBytes(BLOCK));
  }

  /** Closing must not wait for what the device has kept. The stand-in then forgets all that. */
  @AfterEach
  void closeTheDevice() {
    await(inBackground(device::close));
    undestroyed.forEach(number -> standIn.tell("drop_qp " + number));
    standIn.begin();
  }

  @ParameterizedTest(name = "errno {0}")
  @ValueSource(ints = {EINVAL, EIO})
  void aQueuePairThatCannotBeStoppedKeepsItsMemory(int errno) {
    QueuePair queuePair = StandIn.pair(device).client();
    var region = device.allocate(8);
    var lease = await(pool.acquire(BLOCK));
    var receives = List.of(queuePair.recv(lease), queuePair.recv(region));
    standIn.failNext("ibv_modify_qp", errno);

    closeInVain(queuePair, errno);
    lease.close();

    receives.forEach(receive -> failure(receive, Kind.CLOSED));
    staysPending(pool.acquire(BLOCK));
    assertThat(failure(region.idle(), Kind.DEVICE)).hasMessageContaining("may still reach");
    // Without its key the device cannot reach the region, so that can be freed.
    region.close();
    await(region.closed());
  }

  @Test
  void theBuffersOfAStreamThatCannotBeStoppedAreNotLentAgain() {
    var options = QueuePairOptions.defaults().withByteStream(StreamOptions.defaults());
    QueuePair unstoppable = device.createQueuePair(options);
    await(unstoppable.connect(device.createQueuePair().endpoint()));
    long oneSlab = device.status().registeredBytes();
    standIn.failNext("ibv_modify_qp", EINVAL);
    closeInVain(unstoppable, EINVAL);

    // A slab has the buffers of 16 connections.
    for (int i = 0; i < 15; i++) {
      device.createQueuePair(options);
    }
    assertThat(device.status().registeredBytes()).isEqualTo(oneSlab);
    device.createQueuePair(options);
    assertThat(device.status().registeredBytes()).isGreaterThan(oneSlab);
  }

  @Test
  void aQueuePairThatHasStoppedGivesItsMemoryBackThoughItIsNotDestroyed() {
    QueuePair queuePair = StandIn.pair(device).client();
    var lease = await(pool.acquire(BLOCK));
    var receive = queuePair.recv(lease);

    closeInVain(queuePair, EINVAL);
    lease.close();

    failure(receive, Kind.CLOSED);
    await(pool.acquire(BLOCK)).close();
  }

  @Test
  void theBuffersOfAtomicsLoseTheirKeyThoughTheQueuePairLivesOn() {
    QueuePair queuePair = StandIn.pair(device).client();
    var counter = device.allocate(8, Access.REMOTE_ATOMIC);
    long regions = standIn.get("live_regions");
    await(queuePair.fetchAndAdd(counter.remote(), 1));
    assertThat(standIn.get("live_regions")).isEqualTo(regions + 1);
    standIn.failNext("ibv_modify_qp", EINVAL);

    closeInVain(queuePair, EINVAL);

    assertThat(standIn.get("live_regions")).isEqualTo(regions);
  }

  @Test
  void aSharedQueueThatCannotBeDestroyedKeepsItsMemory() {
    var shared = device.createSharedReceiveQueue(4);
    var lease = await(pool.acquire(BLOCK));
    var receive = shared.recv(lease);
    standIn.failNext("ibv_destroy_srq", EINVAL);

    shared.close();
    lease.close();

    failure(receive, Kind.CLOSED);
    staysPending(pool.acquire(BLOCK));
  }

  @Test
  void aDirectBufferThatStaysRegisteredIsNotCollected() {
    var freed = registerAndClose();
    standIn.failNext("ibv_dereg_mr", EINVAL);
    var kept = registerAndClose();

    until(
        "the other buffer is collected",
        () -> {
          System.gc();
          return freed.refersTo(null);
        });

    assertThat(kept.get()).isNotNull();
  }

  private WeakReference<ByteBuffer> registerAndClose() {
    var buffer = ByteBuffer.allocateDirect(8);
    device.register(buffer).close();
    return new WeakReference<>(buffer);
  }

  private void closeInVain(QueuePair queuePair, int errno) {
    undestroyed.add(StandIn.number(queuePair));
    standIn.failNext("ibv_destroy_qp", errno);
    queuePair.close();
  }
}
