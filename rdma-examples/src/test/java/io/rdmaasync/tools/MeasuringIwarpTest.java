package io.rdmaasync.tools;

import static io.rdmaasync.tools.testing.Results.assertPercentiles;
import static io.rdmaasync.tools.testing.Results.assertVerified;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The measuring commands on Soft-iWARP. */
@Tag("siw")
class MeasuringIwarpTest {
  private static final String QUICK = " --json --verify ";

  @Test
  void sendBwVerifiesBetweenServerAndClient() {
    var pair =
        Pair.inJvm("send_bw" + QUICK, "send_bw" + QUICK + "--warmup 10ms --size 256k --count 3")
            .succeeded();
    assertVerified(onIwarp(pair.server().json()), 4, 3);
    assertVerified(onIwarp(pair.client().json()), 4, 3);
  }

  @ParameterizedTest
  @CsvSource({
    "send_bw, 100, --size 64 --workers 100 --queue-depth 16",
    "send_bw, 8, --size 3 --depth 8 --qps 2 --bidirectional --rdma-cm",
    "write_bw, 8, --size 20k --bidirectional",
    "read_bw, 8, --size 20k --bidirectional"
  })
  void bandwidthVerifies(String command, int workers, String flags) {
    int count = workers == 100 ? 2 : 10;
    assertVerified(run(command, flags + " --count " + count), workers, count);
  }

  @ParameterizedTest
  @ValueSource(strings = {"send_lat", "write_lat", "read_lat"})
  void latencyRuns(String command) {
    assertPercentiles(run(command, "--count 20"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"atomic_bw", "atomic_lat"})
  void atomicsAreRefusedByName(String command) {
    Running.inJvm(command).finish().failed(1, "siw0 has no atomic operations");
  }

  private static Fields run(String command, String flags) {
    return onIwarp(Running.inJvm(command, QUICK, "--warmup 0", flags).finish().succeeded().json());
  }

  private static Fields onIwarp(Fields result) {
    assertThat(result.asMap()).containsEntry("device", "siw0").containsEntry("path", "verbs");
    return result;
  }
}
