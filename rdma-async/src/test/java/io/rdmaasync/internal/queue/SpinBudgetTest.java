package io.rdmaasync.internal.queue;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SpinBudgetTest {
  private final SpinBudget budget = new SpinBudget();

  @Test
  void wastedSpinsBecomeRarerUpToALimit() {
    assertThat(skipsAfterWasting(11)).containsExactly(0, 0, 0, 3, 7, 15, 31, 63, 127, 255, 255);
  }

  @Test
  void aSpinThatPaysStartsThePausesAfresh() {
    assertThat(skipsAfterWasting(6)).endsWith(15);
    budget.notePaid();
    assertThat(budget.worthTrying()).isTrue();
    assertThat(skipsAfterWasting(2)).containsExactly(3, 7);
  }

  /** Wastes so many spins, and returns how many tries were skipped after each. */
  private int[] skipsAfterWasting(int spins) {
    return IntStream.range(0, spins).map(_ -> wasteOne()).toArray();
  }

  private int wasteOne() {
    budget.noteWasted();
    int skipped = 0;
    while (!budget.worthTrying()) {
      skipped++;
    }
    return skipped;
  }
}
