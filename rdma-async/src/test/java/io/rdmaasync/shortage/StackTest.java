package io.rdmaasync.shortage;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An application whose threads overflow their stacks inside the library, and catch that. */
class StackTest {
  /** The interpreter and each of the two compilers lay the stack out in their own way. */
  @ParameterizedTest
  @CsvSource({
    "-Xint, in-process, 1",
    "-XX:TieredStopAtLevel=1, tcp, 3",
    "-XX:TieredStopAtLevel=1, shared-memory, 3",
    "-XX:TieredStopAtLevel=4, in-process, 3",
    "-XX:TieredStopAtLevel=4, tcp, 3"
  })
  void anOverflowAtAnyDepthCostsNothing(String compiler, String path, String rounds)
      throws Exception {
    assertThat(SmallJvm.run(List.of(compiler), Overflows.class, path, rounds)).isEmpty();
  }

  @Test
  @Tag("standin")
  @Tag("lab")
  @Tag("siw")
  void norDoesItOnVerbs() throws Exception {
    assertThat(SmallJvm.run(List.of(Checks.ON_VERBS), Overflows.class, "verbs", "1")).isEmpty();
  }
}
