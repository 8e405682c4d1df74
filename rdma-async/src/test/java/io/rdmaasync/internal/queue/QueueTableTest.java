package io.rdmaasync.internal.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Device;
import io.rdmaasync.internal.base.Handle;
import java.util.HashSet;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class QueueTableTest {
  @AutoClose private final Device device = Device.software();
  private final Poller poller = Handle.unwrap(device.poller(), PollerHandle.class).resource;
  private final QueueTable table = new QueueTable();

  @Test
  void everyIdOfAQueueFindsItAsTheTableGrows() {
    List<WorkQueue> queues = Stream.generate(this::added).limit(100).toList();
    for (WorkQueue queue : queues) {
      assertThat(table.find(queue.tag)).isSameAs(queue);
      assertThat(table.find(queue.tag | 0xffff_ffffL)).isSameAs(queue);
    }
  }

  @Test
  void anIdThatWasNeverGivenOutFindsNothing() {
    added();
    assertThat(List.of(-1L, Long.MIN_VALUE, Long.MAX_VALUE, 1L << 32, 1L << 42))
        .allSatisfy(id -> assertThat(table.find(id)).isNull());
  }

  @Test
  void aStaleIdMatchesNoneOfTheNextThousandQueuesInItsPlace() {
    var tags = new HashSet<Long>();
    WorkQueue first = added();
    table.remove(first);
    for (int i = 0; i < 1000; i++) {
      WorkQueue successor = added();
      assertThat(tags.add(successor.tag)).isTrue();
      assertThat(table.find(first.tag)).isNull();
      table.remove(successor);
    }
  }

  @Test
  void aGenerationThatWrapsLeavesTheNeighbourAlone() {
    WorkQueue current = added();
    WorkQueue neighbour = added();
    for (int i = 0; i < 3000; i++) {
      table.remove(current);
      current = added();
      assertThat(table.find(current.tag)).isSameAs(current);
      assertThat(table.find(neighbour.tag)).isSameAs(neighbour);
    }
  }

  private WorkQueue added() {
    var queue = new RingQueue(null, poller.firstLane, null, new WorkQueue.Limits(1, 0, false));
    table.add(queue);
    return queue;
  }
}
