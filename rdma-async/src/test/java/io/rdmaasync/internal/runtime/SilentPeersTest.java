package io.rdmaasync.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class SilentPeersTest {
  private static final long PATIENCE = Duration.ofSeconds(8).toNanos();

  private final SilentPeers<String> peers = new SilentPeers<>(2, Duration.ofNanos(PATIENCE));
  private long now = -5;

  @Test
  void theOldestGivesWayOnlyOnceThePatienceHasRunOut() {
    peers.add("spoke", now);
    peers.add("older", now + 1);
    peers.add("newer", now + 2);
    peers.remove("spoke");

    assertThat(peers.takeOverdue(now + PATIENCE)).isNull();
    assertThat(peers.takeOverdue(now + PATIENCE + 2)).isEqualTo("older");
    assertThat(peers.oldestFirst()).containsExactly("newer");
  }

  @Test
  void stragglersKeepTheirPlacesUntilTheyHoldHalfOfAll() {
    var roomy = new SilentPeers<Integer>(100, Duration.ofNanos(PATIENCE));
    for (int i = 0; i < 50; i++) {
      roomy.add(i, now);
    }

    assertThat(roomy.takeOverdue(now + PATIENCE)).isZero();
    assertThat(roomy.takeOverdue(now + 100 * PATIENCE)).isNull();
  }

  @Test
  void aFloodHalvesThePatienceDownToAFloorUntilItIsOver() {
    for (long millis : new long[] {8000, 4000, 2000, 1000, 500, 250, 125}) {
      assertDropsTwoAfter(Duration.ofMillis(millis).toNanos());
    }
    assertDropsTwoAfter(62_500_000);
    for (int i = 0; i < 100; i++) {
      assertDropsTwoAfter(50_000_000);
    }
    now += PATIENCE;
    assertDropsTwoAfter(PATIENCE);
  }

  private void assertDropsTwoAfter(long nanos) {
    peers.add("first", now);
    peers.add("second", now);
    now += nanos;
    assertThat(peers.takeOverdue(now - 1)).isNull();
    assertThat(peers.takeOverdue(now)).isEqualTo("first");
    assertThat(peers.takeOverdue(now)).isEqualTo("second");
  }

  @Test
  void aSlowAnswerLengthensThePatienceForAWhile() {
    long second = Duration.ofSeconds(1).toNanos();
    var loaded = new SilentPeers<String>(2, Duration.ofSeconds(10));
    loaded.add("slow", 0);
    loaded.add("slower", 0);

    assertThat(loaded.noteAnswer("slow", 8 * second)).isTrue();

    assertThat(loaded.takeOverdue(17 * second)).isNull();
    assertThat(loaded.takeOverdue(19 * second)).isEqualTo("slower");
    assertThat(loaded.noteAnswer("slower", 20 * second)).isFalse();
  }
}
