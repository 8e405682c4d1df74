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
    var jit = new JitWatch(() -> Math.min(now.get(), compilingMillis));
    while (now.get() < 60_000 && !jit.settled(now.get() * 1_000_000, WarmUp.Totals.NOTHING)) {
      now.addAndGet(50);
    }
    assertThat(now).hasValue(endMillis);
  }

  @Test
  @Timeout(60)
  void goesOnInPassesForTheGivenTime() throws Exception {
    long start = System.nanoTime();
    WarmUp.Totals done =
        new WarmUp(Duration.ofMillis(50)).run(WarmUpTest::pass, more -> more, restingJit()).done();

    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(50));
    assertThat(done.iterations()).isPositive();
  }

  @Test
  void goesOnWhileAnotherEndWantsTo() throws Exception {
    var wishes = new AtomicLong(3);
    assertThat(
            new WarmUp(Duration.ZERO)
                .run(WarmUpTest::pass, more -> more || wishes.getAndDecrement() > 0, busyJit())
                .done())
        .isEqualTo(new WarmUp.Totals(3, 15));
  }

  @Test
  void canBeTurnedOff() throws Exception {
    assertThat(new WarmUp(Duration.ZERO).run(WarmUpTest::pass, more -> more, busyJit()))
        .extracting(WarmUp.Outcome::done, WarmUp.Outcome::settled)
        .containsExactly(WarmUp.Totals.NOTHING, null);
  }

  @Test
  void saysWhetherItRanOutBeforeTheJitOfEitherEndSettled() throws Exception {
    var endedUnsettled =
        new WarmUp(Duration.ofSeconds(1)).run(WarmUpTest::pass, more -> more, busyJit());
    var settled = new WarmUp(null).run(WarmUpTest::pass, more -> more, restingJit());

    assertThat(endedUnsettled.settled()).isFalse();
    assertThat(settled.settled()).isTrue();
    assertThat(settled.with(List.of(endedUnsettled.addTo(new Fields()))).settled()).isFalse();
    assertThat(settled.with(List.of(new Fields())).settled()).isTrue();
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    // The warm-up's last second, then the run: its length, and its cores busy, compiling and spare.
    "the JIT did little in a long run,      500, 200, 8000,  2, 0.08, 0,  true",
    "it took a small share of busy cores,   500, 100, 8000,  2, 0.15, 0,  true",
    "it took a large share of busy cores,   500, 100, 8000,  2, 0.5,  0,  false",
    "it had a core of its own,              500, 105, 8000,  3, 0.9,  13, true",
    "the rate was still rising,             500, 120, 8000, 12, 0.2,  4,  false",
    "a short run follows a busy second,     500, 100,   20,  2, 0,    0,  false",
    "a short run follows a calmer second,    80, 100,   20,  2, 3,    0,  true"
  })
  void aRunIsUnsettledOnlyIfTheJitCouldHaveMovedItsFigure(
      String name,
      long lastCompilerMillis,
      long lastRatePercent,
      long runMillis,
      double busy,
      double compiling,
      double spare,
      boolean settled) {
    long second = 1_000_000_000;
    var compilerMillis = new AtomicLong();
    var jit = new JitWatch(compilerMillis::get);
    compilerMillis.addAndGet(900);
    assertThat(jit.settled(second, new WarmUp.Totals(100, second))).isFalse();
    compilerMillis.addAndGet(lastCompilerMillis);
    var done = new WarmUp.Totals(100 + lastRatePercent, 2 * second);
    assertThat(jit.settled(2 * second, done)).isFalse();

    var run = new CostMeter.CpuUse(runMillis * 1_000_000, busy, compiling, spare);
    assertThat(new WarmUp.Outcome(done, false, jit::couldHaveMoved).judgedBy(run).settled())
        .isEqualTo(settled);
    assertThat(WarmUp.Outcome.NONE.judgedBy(run).settled()).isNull();
  }

  private static JitWatch restingJit() {
    return new JitWatch(() -> 0);
  }

  private static JitWatch busyJit() {
    var millis = new AtomicLong();
    return new JitWatch(() -> millis.addAndGet(60_000));
  }

  private static WarmUp.Totals pass(LoopLimit limit) {
    assertThat(limit.allows(9)).isTrue();

    LockSupport.parkNanos(5_000_000);
    return new WarmUp.Totals(1, 5);
  }
}
