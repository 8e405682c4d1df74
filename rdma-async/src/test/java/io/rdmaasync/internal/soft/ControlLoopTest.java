package io.rdmaasync.internal.soft;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ControlLoopTest {
  @Test
  void outlivesATaskThatThrowsAnError() {
    var loop = new ControlLoop();
    var next = new CompletableFuture<Boolean>();
    try {
      loop.execute(
          () -> {
            throw new OutOfMemoryError("made by the test");
          });
      loop.execute(() -> next.complete(true));

      assertThat(next).succeedsWithin(Duration.ofSeconds(30));
    } finally {
      loop.close();
    }
  }
}
