package io.rdmaasync.stress;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Prints what {@link Scale} costs: {@code bin/test --tier soak --class ScaleFigures}. */
@Tag("soak")
class ScaleFigures {
  @Test
  void print() throws Exception {
    print("7", "connections=100", "connections=1000", "threads=10000", "threads=100000");
  }

  /** The larger size needs 9,000 file descriptors. */
  @Test
  void printForNettyChannels() throws Exception {
    print("3", "channels=900", "channels=9000");
  }

  private static void print(String... arguments) throws Exception {
    ProcessBuilder child = Scale.inChild(arguments);
    child.command().removeIf(word -> word.startsWith("-XX:"));
    assertThat(child.inheritIO().start().waitFor()).isZero();
  }
}
