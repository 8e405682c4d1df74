package io.rdmaasync.tools.measure;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WarmUpTest {
  @ParameterizedTest
  @CsvSource({"0, 1000", "40, 1000", "400, 2000", "2200, 4000"})
  void endsAfterTheFirstWindowInWhichTheJitRests(long compilingMillis, long endMillis) {
    var now = new AtomicLong();
    var settled = WarmUp.settled(() -> Math.min(now.get(), compilingMillis));
    while (now.get() < 60_000 && !settled.test(Duration.ofMillis(now.get()).toNanos())) {
      now.addAndGet(50);
    }
    assertThat(now).hasValue(endMillis);
  }

  @Test
  @Timeout(60)
  void goesOnInPassesForTheGivenTime() throws Exception {
    long start = System.nanoTime();
    WarmUp.Totals done =
        new WarmUp(Duration.ofMillis(50)).run(10, WarmUpTest::pass, more -> more, _ -> true).done();

    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(50));
    assertThat(done.iterations()).isPositive();
  }

  @Test
  void goesOnWhileAnotherEndWantsTo() throws Exception {
    var wishes = new AtomicLong(3);
    assertThat(
            new WarmUp(Duration.ZERO)
                .run(10, WarmUpTest::pass, more -> more || wishes.getAndDecrement() > 0, _ -> false)
                .done())
        .isEqualTo(new WarmUp.Totals(3, 15));
  }

  @Test
  void canBeTurnedOff() throws Exception {
    assertThat(new WarmUp(Duration.ZERO).run(10, WarmUpTest::pass, more -> more, _ -> false))
        .isEqualTo(WarmUp.Outcome.NONE);
  }

  @Test
  void saysWhetherItRanOutBeforeTheJitOfEitherEndSettled() throws Exception {
    var endedUnsettled =
        new WarmUp(Duration.ofSeconds(1)).run(10, WarmUpTest::pass, more -> more, _ -> false);
    var settled = new WarmUp(null).run(10, WarmUpTest::pass, more -> more, nanos -> nanos > 0);

    assertThat(endedUnsettled.settled()).isFalse();
    assertThat(settled.settled()).isTrue();
    assertThat(settled.with(List.of(endedUnsettled.addTo(new Fields()))).settled()).isFalse();
    assertThat(settled.with(List.of(new Fields())).settled()).isTrue();
  }

  private static WarmUp.Totals pass(LoopLimit limit) {
    assertThat(limit.allows(9)).isTrue();
    assertThat(limit.allows(10)).isFalse();
    LockSupport.parkNanos(5_000_000);
    return new WarmUp.Totals(1, 5);
  }
}
