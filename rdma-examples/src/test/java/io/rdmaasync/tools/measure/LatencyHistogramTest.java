package io.rdmaasync.tools.measure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.sun.management.ThreadMXBean;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Json;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LatencyHistogramTest {
  private final LatencyHistogram latencies = new LatencyHistogram();

  @ParameterizedTest
  @ValueSource(longs = {1, -300_000, -5_000_000})
  void percentilesAreThoseOfTheSortedSamples(long least) {
    long[] samples = new Random(least).longs(50_000, least, least + 1_000_000).toArray();
    Arrays.stream(samples).forEach(latencies::record);
    Arrays.sort(samples);

    for (int perTenThousand : new int[] {100, 2500, 5000, 9900, 9990, 9999}) {
      long exact = samples[5 * perTenThousand - 1];
      assertThat(latencies.percentile(perTenThousand / 100.0))
          .isCloseTo(exact, within(Math.abs(exact) / 1000 + 1));
    }
    assertThat(latencies.summary().asMap())
        .containsEntry("min_ns", samples[0])
        .containsEntry("max_ns", samples[samples.length - 1]);
  }

  @Test
  void oneSlowSampleInAThousandIsAboveP999() {
    for (int i = 0; i < 999; i++) {
      latencies.record(100);
    }
    latencies.record(9_000_000);
    assertThat(latencies.summary().asMap())
        .containsEntry("p99_9_ns", 100L)
        .containsEntry("p99_99_ns", 9_000_000L);
  }

  @Test
  void millionsOfSamplesTakeNoMemory() {
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();
    for (long i = 0; i < 3_000_000; i++) {
      latencies.record(i * i);
    }
    assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(100_000);
    assertThat(latencies.count()).isEqualTo(3_000_000);
  }

  @Test
  void noSamplesGiveNoFigures() {
    assertThat(latencies.summary().asMap()).containsOnlyKeys("samples");
  }

  @Test
  void aPeersSummaryLosesWhatDoesNotBelong() {
    new Random(1).longs(100, 1, 1000).forEach(latencies::record);
    String sent = latencies.summary().put("status", "forged").toString();
    assertThat(LatencyHistogram.readSummary(Fields.of(Json.readObject(sent))))
        .hasToString(latencies.summary().toString());
  }
}
