package io.rdmaasync.internal.soft;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SharedQueueTest {
  @Test
  void aPeerThatAsksAgainAndAgainAndSendsNothingLeavesHalfForOthers() {
    var queue = new SoftSharedQueue();
    for (int id = 0; id < 8; id++) {
      queue.receives().add(id);
    }
    queue.receives().post();

    int held = 0;
    for (int i = 0; i < 10; i++) {
      held += queue.reserve(Responder.MAX_RESERVED - held, held, () -> {});
    }

    assertThat(held).isEqualTo(4);
    assertThat(queue.reserve(1, 0, () -> {})).isEqualTo(1);
  }
}
