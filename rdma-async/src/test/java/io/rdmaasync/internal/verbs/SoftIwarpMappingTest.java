package io.rdmaasync.internal.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.conformance.Fabric;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("siw")
class SoftIwarpMappingTest {

  /** Each of these queues takes one page, so without a spacer one lands on the bad offset. */
  @Test
  void smallQueuePairsFillTheFirstMegabyteOfOffsets() {
    var small = QueuePairOptions.defaults().withSendDepth(1).withReceiveDepth(1);
    try (var fabric = Fabric.named("verbs")) {
      Device device = fabric.client();
      List<QueuePair> created =
          Stream.generate(() -> device.createQueuePair(small)).limit(200).toList();
      assertThat(created).hasSize(200).noneMatch(queuePair -> queuePair.closed().isDone());
    }
  }
}
