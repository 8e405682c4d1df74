package io.rdmaasync.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/**
 * An owner drops a claim that is not wanted, and one that was never given up does not step back in.
 * So a claim must not look unwanted for even a moment while a stage is added to it.
 */
class InterestTest {
  private static final class Claim extends ClaimFuture<String> {
    /** Runs in the middle of {@link #isWanted}, as another thread might. */
    Runnable meanwhile = () -> {};

    @Override
    protected void reconsider() {}

    @Override
    public int getNumberOfDependents() {
      Runnable once = meanwhile;
      meanwhile = () -> {};
      once.run();
      return super.getNumberOfDependents();
    }
  }

  @Test
  void aClaimStaysWantedWhileItsChainOfStagesGrows() {
    var claim = new Claim();
    CompletableFuture<Integer> first = claim.thenApply(String::length);
    var second = new AtomicReference<CompletableFuture<Integer>>();
    claim.meanwhile = () -> second.set(first.thenApply(length -> length + 1));

    assertThat(claim.isWanted()).isTrue();
    assertThat(second.get()).isNotNull();
  }

  @Test
  void aClaimStaysWantedWhileAnotherThreadAddsItsFirstStage() throws InterruptedException {
    var current = new AtomicReference<>(new Claim());
    Thread user =
        Thread.ofPlatform()
            .start(
                () -> {
                  for (int i = 0; i < 2_000_000; i++) {
                    var claim = new Claim();
                    current.set(claim);
                    var _ = claim.whenComplete((_, _) -> {});
                  }
                });

    int unwanted = 0;
    while (user.isAlive()) {
      unwanted += current.get().isWanted() ? 0 : 1;
    }
    user.join();

    assertThat(unwanted).isZero();
  }
}
