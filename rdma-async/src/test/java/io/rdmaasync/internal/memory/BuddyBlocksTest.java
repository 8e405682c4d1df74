package io.rdmaasync.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BuddyBlocksTest {
  private record Block(int offset, int size) {}

  @Test
  void aLengthIsRoundedUpToItsClass() {
    var blocks = new BuddyBlocks(1 << 20, 256, 4096);
    assertThat(List.of(0, 1, 256, 257, 512, 4095, 4096))
        .map(blocks::sizeClass)
        .containsExactly(256, 256, 256, 512, 512, 4096, 4096);
    assertThatIllegalArgumentException().isThrownBy(() -> blocks.sizeClass(4097));
    assertThatIllegalArgumentException().isThrownBy(() -> blocks.sizeClass(-1));
  }

  @Test
  void theBudgetLimitsTheClasses() {
    var blocks = new BuddyBlocks(3000, 256, 1 << 20);
    assertThat(blocks.freeBytes()).isEqualTo(2048 + 512 + 256);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> blocks.sizeClass(2049))
        .withMessageContaining("2048");
    assertThatIllegalArgumentException().isThrownBy(() -> new BuddyBlocks(255, 256, 256));
  }

  @Test
  void offsetsReachPastFourGibibytes() {
    int gibibyte = 1 << 30;
    var blocks = new BuddyBlocks(6L * gibibyte, 8, gibibyte);
    for (long i = 0; i < 5; i++) {
      assertThat(blocks.take(gibibyte)).isEqualTo(i * gibibyte);
    }
    long small = blocks.take(8);
    assertThat(blocks.take(gibibyte)).isEqualTo(-1);
    blocks.giveBack(small, 8);
    assertThat(blocks.take(gibibyte)).isEqualTo(5L * gibibyte);
  }

  @ParameterizedTest
  @ValueSource(ints = {1024, 4096, 5000, 7 * 1024 + 8, 65_528})
  void blocksNeverOverlapAndAllMergeAgain(int budget) {
    var random = new Random(budget);
    var blocks = new BuddyBlocks(budget, 8, 1024);
    var lent = new ArrayList<Block>();
    var used = new BitSet();
    for (int step = 0; step < 5000; step++) {
      if (lent.isEmpty() || random.nextInt(5) < 3) {
        int size = 8 << random.nextInt(8);
        int offset = (int) blocks.take(size);
        if (offset >= 0) {
          assertThat(offset % size).isZero();
          assertThat(offset + size).isLessThanOrEqualTo(budget);
          assertThat(used.get(offset, offset + size).cardinality()).isZero();
          used.set(offset, offset + size);
          lent.add(new Block(offset, size));
        }
      } else {
        Block block = lent.remove(random.nextInt(lent.size()));
        used.clear(block.offset(), block.offset() + block.size());
        blocks.giveBack(block.offset(), block.size());
      }
      assertThat(blocks.freeBytes()).isEqualTo(budget - used.cardinality());
    }
    lent.forEach(block -> blocks.giveBack(block.offset(), block.size()));
    for (int i = 0; i < budget / 1024; i++) {
      assertThat(blocks.take(1024)).isEqualTo(i * 1024L);
    }
    assertThat(blocks.take(1024)).isEqualTo(-1);
  }
}
