package io.rdmaasync.tools.bandwidth;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Random;
import org.junit.jupiter.api.Test;

class ReceivedIdsTest {
  @Test
  void findsTheOneLostAndEveryDoubleInAnyOrder() {
    var ids = new ArrayList<Long>();
    for (int n = 0; n < 600; n++) {
      ids.add(ReceivedIds.id(n % 3, n / 3));
    }
    ids.remove(Long.valueOf(ReceivedIds.id(1, 57)));
    Collections.shuffle(ids, new Random(1));
    var receivedIds = new ReceivedIds();
    ids.forEach(receivedIds::add);

    receivedIds.requireAll(0, 200);
    receivedIds.requireAll(2, 200);
    assertThatThrownBy(() -> receivedIds.requireAll(1, 200))
        .hasMessageContaining("message 57 of worker 1 never arrived");
    assertThatThrownBy(() -> receivedIds.requireAll(2, 201)).hasMessageContaining("message 200 of");
    assertThatThrownBy(() -> receivedIds.requireAll(3, 1)).hasMessageContaining("message 0 of");
    ids.forEach(id -> assertThatThrownBy(() -> receivedIds.add(id)).hasMessageContaining("twice"));
  }
}
