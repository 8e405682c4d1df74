package io.rdmaasync.conformance;

import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Runs programs that {@link ModelTest} has never seen. Each run takes a new seed, unless {@code
 * rdma.seed} gives one, and {@code rdma.programs} sets how many.
 */
@Tag("soak")
class ModelSoakTest {
  @Test
  @Timeout(3600)
  void fabricsAgreeWithTheModelOnNewPrograms() {
    long first = Long.getLong("rdma.seed", new Random().nextLong(1L << 48));
    int count = Integer.getInteger("rdma.programs", 1000);
    System.out.println("The model test begins with -Drdma.seed=" + first);
    for (long seed = first; seed < first + count; seed++) {
      var random = new Random(seed);
      try {
        ModelTest.check(program(random), 1 << random.nextInt(7));
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError("the program of -Drdma.seed=" + seed + " failed", e);
      }
    }
  }

  private static List<Model.Step> program(Random random) {
    Model.Action[] actions = Model.Action.values();
    int lastOffset = Model.BYTES - Model.LONGEST;
    return Stream.generate(
            () ->
                new Model.Step(
                    actions[random.nextInt(actions.length)],
                    random.nextInt(2),
                    random.nextInt(lastOffset + 1),
                    random.nextInt(lastOffset + 1),
                    random.nextInt(1 + (random.nextBoolean() ? 100 : Model.LONGEST)),
                    random.nextLong()))
        .limit(random.nextInt(1, 101))
        .toList();
  }
}
