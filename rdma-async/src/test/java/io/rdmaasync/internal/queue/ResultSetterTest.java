package io.rdmaasync.internal.queue;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ResultSetterTest {
  @Test
  void thisJdkLetsWaitersPoll() {
    assertThat(ResultSetter.WORKS).isTrue();
  }

  @Test
  void aJdkThatOnlyEstimatesItsStagesDoesNot() {
    var future =
        new CompletableFuture<Boolean>() {
          @Override
          public int getNumberOfDependents() {
            return Math.min(1, super.getNumberOfDependents());
          }
        };
    assertThat(ResultSetter.worksOn(future)).isFalse();
  }

  @Test
  void norDoesOneThatRunsStagesAsTheResultIsSet() {
    var future =
        new CompletableFuture<Boolean>() {
          @Override
          public CompletableFuture<Void> thenRun(Runnable action) {
            return completedFuture(null);
          }
        };
    assertThat(ResultSetter.worksOn(future)).isFalse();
  }
}
