package io.rdmaasync.internal.frames;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class StreamTailTest {
  @Test
  void aTailGrowsBeyondFourMebibytesOnlyWhileHalfOfTheBudgetIsFree() {
    var source = ByteBuffer.allocate(StreamTail.MAX_BYTES + 1);
    var tail = new StreamTail();
    try {
      try (var _ = new ScarceTails()) {
        assertThat(fill(tail, source)).isEqualTo(4 << 20);
      }
      assertThat(fill(tail, source)).isEqualTo(StreamTail.MAX_BYTES);
      try (var _ = new ScarceTails()) {
        assertThat(tail.addPiece(source)).isZero();
      }
    } finally {
      tail.clear();
    }
  }

  private static int fill(StreamTail tail, ByteBuffer source) {
    while (tail.addPiece(source) > 0) {
      // Each turn takes one piece.
    }
    return source.position();
  }
}
