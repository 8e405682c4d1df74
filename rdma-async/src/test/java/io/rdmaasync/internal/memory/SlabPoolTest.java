package io.rdmaasync.internal.memory;

import static io.rdmaasync.conformance.Await.until;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.rdmaasync.Device;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.engine.DomainHandle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;

class SlabPoolTest {
  private static final int BYTES = 64 << 10;

  private final Device device = Device.software();
  private final Domain domain = DomainHandle.domainOf(device);
  private final SlabPool pool = new SlabPool(domain, new SlabBudget(domain.device));
  private final List<Block> held = new ArrayList<>();

  @AfterEach
  void close() {
    held.forEach(Block::release);
    device.close();
  }

  private Block borrow(Object borrower) {
    int before = held.size();
    until(
        "the pool has grown",
        () -> {
          Block block = pool.borrow(BYTES, borrower);
          return block != null && held.add(block);
        });
    return held.get(before);
  }

  private void giveBack(Block block) {
    pool.giveBack(block);
    held.remove(block);
    block.release();
  }

  @Test
  void aBlockIsClearedForItsNextBorrowerAndClosedToPeers() {
    held.add(pool.take(BYTES, "a connection, which keeps idle slabs from being freed at once"));
    Block first = borrow("one");
    MemorySlice bytes = first.slice(Hold.NOTHING);
    bytes.segment().fill((byte) 7);
    giveBack(first);

    assertThat(borrow("another")).isSameAs(first);

    assertThat(bytes.segment().toArray(JAVA_BYTE)).isEqualTo(new byte[BYTES]);
    assertThatIllegalStateException().isThrownBy(bytes::remote);
  }

  @RepeatedTest(5)
  void connectionsThatOpenAtOnceShareOneSlab() throws Exception {
    int bytes = 1 << 20; // so that a slab takes a while to register
    var start = new CyclicBarrier(16);
    Callable<Block> take =
        () -> {
          start.await();
          return pool.take(bytes, new Object());
        };
    try (var threads = Executors.newFixedThreadPool(16)) {
      for (var block : threads.invokeAll(Collections.nCopies(16, take))) {
        held.add(block.get());
      }
    }

    assertThat(device.status().registeredBytes()).isEqualTo(16L * bytes);
  }

  @Test
  void aBlockThatIsGivenBackTwiceIsNoticed() {
    Block block = borrow("one");
    borrow("one");
    giveBack(block);
    assertThatIllegalStateException().isThrownBy(() -> pool.giveBack(block));
  }

  @Test
  void aSlabStaysForAsLongAsOneOfItsBlocksIsLent() {
    long share = pool.shareOf(0);
    for (int i = 0; i < 40; i++) {
      borrow("one");
    }
    assertThat(pool.shareOf(0)).as("the share of another").isLessThan(share);
    assertThat(pool.shareOf(40L * BYTES)).isEqualTo(share);

    List.copyOf(held.subList(1, 40)).forEach(this::giveBack);
    until("one slab is left", () -> device.status().registeredBytes() == 16 * BYTES);
    giveBack(held.getFirst());

    until("none is left", () -> device.status().registeredBytes() == 0);
    assertThat(pool.shareOf(0)).isEqualTo(share);
  }
}
