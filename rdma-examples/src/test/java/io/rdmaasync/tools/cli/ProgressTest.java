package io.rdmaasync.tools.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class ProgressTest {
  private final StringWriter err = new StringWriter();
  private final AtomicLong seconds = new AtomicLong();
  private final Progress progress =
      new Progress(new PrintWriter(err), false, () -> seconds.get() * 1_000_000_000);

  /** Each piece of work lasts a second, as the points of a sweep do. */
  private void workFor(int time) {
    for (; seconds.get() <= time; seconds.incrementAndGet()) {
      try (var line = progress.line()) {
        line.update(() -> seconds + " s");
      }
    }
  }

  @Test
  void aLogFileGetsEverFewerLinesDownToOneAMinute() {
    workFor(200);
    assertThat(err.toString().lines())
        .containsExactly("1 s", "3 s", "7 s", "15 s", "31 s", "63 s", "123 s", "183 s");
  }

  @Test
  void eachLineNamesItsStage() {
    progress.stage("point 3 of 8");
    workFor(1);
    assertThat(err.toString().lines()).containsExactly("point 3 of 8: 1 s");
  }

  @Test
  void canBeTurnedOff() {
    progress.turnOff();
    progress.begin("Measuring");
    workFor(10);
    assertThat(err.toString()).isEmpty();
  }
}
