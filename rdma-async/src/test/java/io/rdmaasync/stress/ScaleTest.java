package io.rdmaasync.stress;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Runs {@link Scale} in a JVM with a heap of 512 MiB. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ScaleTest {
  private volatile Process child;

  @AfterEach
  void stop() {
    child.destroyForcibly();
  }

  @Test
  void tenTimesTheConnectionsToOneAcceptorTakeAboutTenTimesTheMemory() throws Exception {
    assertLinear("connections=100", "connections=1000");
  }

  @Test
  void tenTimesTheNettyChannelsTakeAboutTenTimesTheMemory() throws Exception {
    assertLinear("channels=90", "channels=900");
  }

  @Test
  void tenTimesTheThreadsOnOneQueuePairTakeAboutTenTimesTheMemory() throws Exception {
    assertLinear("threads=10000", "threads=100000");
  }

  private void assertLinear(String small, String large) throws IOException, InterruptedException {
    child = Scale.inChild("1", small, large).start();
    String output = new String(child.getInputStream().readAllBytes(), UTF_8);
    assertThat(child.waitFor()).as(output).isZero();
    assertThat(kibibytes(output, large)).as(output).isBetween(1L, 15 * kibibytes(output, small));
  }

  private static long kibibytes(String output, String size) {
    String line =
        output.lines().filter(each -> each.startsWith(size + " ")).findAny().orElseThrow();
    return Long.parseLong(line.replaceAll(".* (\\d+) KiB", "$1"));
  }
}
