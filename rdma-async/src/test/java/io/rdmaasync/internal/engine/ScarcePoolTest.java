package io.rdmaasync.internal.engine;

import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.QueuePair;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Streams;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.memory.Block;
import io.rdmaasync.internal.memory.SlabPool;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A pool with about as little left as the usual limit on locked memory allows. */
class ScarcePoolTest {
  private static final int LEFT_BYTES = 3 << 20;

  private final Fabric fabric = Fabric.named("in-process");
  private final List<Block> held = new ArrayList<>();

  @AfterEach
  void close() {
    held.forEach(Block::release);
    fabric.close();
  }

  @Test
  void aWriterLeavesMostOfItForReceives() throws IOException {
    SlabPool pool = Handle.unwrap(fabric.client(), DomainHandle.class).slabs;
    until(
        "the rest of the budget is taken",
        () -> {
          Block block = pool.borrow((256 << 20) - LEFT_BYTES, this);
          return block != null && held.add(block);
        });
    var streams = Streams.open(fabric);
    streams.growReceives();

    var _ = Streams.start(() -> Streams.writeForEver(streams.client().outputStream()));
    QueuePair writer = streams.client().queuePair();
    until("the writer has stalled", () -> writer.counters().stalledFor().toMillis() > 200);

    assertThat(writer.counters().waitingBytes()).isBetween(1L, LEFT_BYTES / 4L);
  }
}
