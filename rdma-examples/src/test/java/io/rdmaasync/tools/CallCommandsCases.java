package io.rdmaasync.tools;

import static io.rdmaasync.tools.testing.Results.assertPercentiles;
import static io.rdmaasync.tools.testing.Results.assertVerified;
import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** What the commands that make calls must do on every device. */
abstract class CallCommandsCases {
  final String quick;
  private final String device;

  CallCommandsCases(String device) {
    this.device = device;
    quick = " -d " + device + " --warmup 0 --json --verify ";
  }

  @Test
  void callBwVerifiesBetweenAServerAndItsClient() {
    String flags = "--size 20k --workers 3 --depth 2 --qps 2 --pollers 2 --count 6";
    var pair = Pair.inJvm("call_bw" + quick, "call_bw" + quick + flags).succeeded();
    for (Fields result : List.of(pair.server().json(), pair.client().json())) {
      assertVerified(result, 3, 6);
      assertThat(result.asMap())
          .containsEntry("device", device)
          .containsEntry("direction", "server-to-client");
    }
  }

  @Test
  void callLatVerifiesInOneProcess() {
    Fields result =
        Running.inJvm("call_lat", quick, "--size 9k --count 120").finish().succeeded().json();
    assertPercentiles(result);
    assertThat(result.asMap())
        .containsEntry("measures", "round_trip")
        .containsEntry("verified", true);
  }

  @Test
  void blockStoreKeepsWhatOneClientPutsForTheNext() {
    try (var server = Running.inJvm("block_store -d", device, "0 --bind", HOST)) {
      Function<String, String> client =
          flags ->
              Running.inJvm("block_store -d", device, HOST, server.port(), flags)
                  .finish()
                  .succeeded()
                  .out()
                  .strip();
      assertThat(client.apply("--block 63 --put kept")).isEqualTo("kept");
      assertThat(client.apply("--block 62")).isEmpty();
      assertThat(client.apply("--block 63")).isEqualTo("kept");
      server.terminate();
      server.finish().succeeded();
    }
  }
}
