package io.rdmaasync.tools;

import static io.rdmaasync.tools.testing.Results.assertBandwidthAddsUp;
import static io.rdmaasync.tools.testing.Results.assertPercentiles;
import static io.rdmaasync.tools.testing.Results.assertVerified;
import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Device;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Json;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import org.junit.jupiter.api.Test;

/** The built jar as a process, on the software device. The other end is often this JVM. */
class MeasuringIT {
  private static final String QUICK = " -d soft --warmup 50ms --json ";

  /** One server takes all the runs, since each process costs a second or two. */
  @Test
  void sendBwVerifiesBetweenTwoProcessesAndReportsAKilledServer() {
    try (var server = serverForEver("send_bw")) {
      assertVerified(call("send_bw", server, "--workers 1 --count 10"), 1, 10);
      assertVerified(call("send_bw", server, "--workers 4 --count 5 --no-shared-memory"), 4, 5);
      assertVerified(call("send_bw", server, "--workers 1000 --count 2 --size 4k"), 1000, 2);
      assertVerified(
          call("send_bw", server, "--workers 1000 --count 2 --size 4k --queue-depth 16"), 1000, 2);
      server.awaitOut("(.*\"verified\":true.*\\n){4}");
      assertKillingItFailsTheClient("send_bw", server);
    }
  }

  /** With --verify each write is read back, so this covers reads too. */
  @Test
  void writeBwVerifiesBetweenTwoProcessesAndItsServerReportsAKilledClient() {
    try (var server = serverForEver("write_bw")) {
      assertVerified(call("write_bw", server, "--count 10"), 4, 10);
      try (var client = Running.jar("write_bw", QUICK, "--duration 1h", HOST, server.port())) {
        client.awaitErr("measuring");
        client.signal("KILL");
      }
      server.awaitErr("write_bw: lost the client at " + HOST);
      server.terminate();
      assertThat(server.finish().succeeded().out().lines())
          .map(line -> Json.readObject(line).get("status"))
          .containsExactly("ok", "failed");
    }
  }

  /** Of the latency commands, only this one spins on its buffer, and so has no future to fail. */
  @Test
  void writeLatRunsBetweenTwoProcessesAndReportsAKilledServer() {
    try (var server = serverForEver("write_lat")) {
      Fields result = call("write_lat", server, "--count 120");
      assertPercentiles(result);
      assertThat(result.count("samples")).isEqualTo(120);
      assertKillingItFailsTheClient("write_lat", server);
    }
  }

  @Test
  void onlyOneProcessFallsBackOnTheSoftwareDeviceAndSaysSo() {
    var command = Running.jarCommand("send_bw --count 5 --warmup 0");
    command.command().add(1, "-Duser.language=de");
    Outcome alone = Running.process(command).finish().succeeded();
    assertThat(alone.out()).contains("41,943,040");
    if (Device.isAvailable()) {
      assertThat(alone.out()).contains("path verbs");
    } else {
      assertThat(alone.err()).startsWith("Using the software device");
      assertThat(alone.out()).contains("device soft, path in-process");
      Running.inJvm("send_bw --bind", HOST, 0).finish().failed(1, "--device soft");
      try (var server = Running.inJvm("send_bw -d soft --bind", HOST, 0)) {
        Running.inJvm("send_bw", HOST, server.port()).finish().failed(1, "--device soft");
      }
    }
  }

  @Test
  void sigtermPrintsTheBandwidthSoFar() {
    try (var run = Running.jar("send_bw", QUICK, "--duration 1h --verify")) {
      run.awaitErr("measuring.* messages");
      run.terminate();
      Fields result = run.finish().failed(1, "interrupted").json();
      assertBandwidthAddsUp(result);
      assertThat(result.count("messages")).isPositive();
      assertThat(result.text("status")).isEqualTo("interrupted");
    }
  }

  private static Running serverForEver(String command) {
    return Running.jar(command, QUICK, "--forever --bind", HOST, 0);
  }

  private static Fields call(String command, Running server, String flags) {
    Fields result =
        Running.inJvm(command, QUICK, "--verify", flags, HOST, server.port())
            .finish()
            .succeeded()
            .json();
    String path = flags.contains("--no-shared-memory") ? "tcp" : "shared-memory";
    assertThat(result.asMap()).containsEntry("path", path).containsKey("peer_cpu_percent");
    return result;
  }

  private static void assertKillingItFailsTheClient(String command, Running server) {
    try (var client = Running.inJvm(command, QUICK, "--duration 1h", HOST, server.port())) {
      client.awaitErr("measuring");
      server.signal("KILL");
      Fields result = client.finish().failed(1, "lost the server at " + HOST).json();
      assertThat(result.asMap())
          .containsEntry("status", "failed")
          .containsEntry("path", "shared-memory");
    }
  }
}
