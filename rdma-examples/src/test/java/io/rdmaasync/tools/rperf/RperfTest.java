package io.rdmaasync.tools.rperf;

import static io.rdmaasync.tools.testing.Results.assertRatesAgree;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Faults;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RperfTest {
  @TempDir Path folder;
  private Path samples;

  private static String agentToml(String device) {
    return """
      is_agent = true
      [connection]
      server_port = 0
      [test]
      rx_depth = 50
      [device]
      ib_port = 0
      name = "%s"
      """
        .formatted(device);
  }

  private static String probeToml(String address, int port, String device) {
    return """
      is_agent = false
      [connection]
      server_addr = "%s"
      server_port = %d
      [test]
      iterations = 200
      rx_depth = 50
      [device]
      ib_port = 0
      name = "%s"
      """
        .formatted(address, port, device);
  }

  @BeforeEach
  void nameTheSamples() {
    samples = folder.resolve("samples.csv");
  }

  /** Runs an agent and a probe from files, and checks that the loopback never reached the agent. */
  static Fields agentAndProbe(Path folder, String device, String address) throws IOException {
    Path agentFile = Files.writeString(folder.resolve("agent.toml"), agentToml(device));
    try (var agent = Running.inJvm("rperf --json --bind", Running.HOST, "-c", agentFile)) {
      Path probeFile =
          Files.writeString(folder.resolve("probe.toml"), probeToml(address, agent.port(), device));
      Path samples = folder.resolve("samples.csv");
      var probe = Running.inJvm("rperf --json -c", probeFile, "--samples-file", samples).finish();
      Fields result = probe.succeeded().json();
      agent.awaitErr("has left");
      agent.terminate();
      Outcome served = agent.finish().succeeded();

      assertThat(probe.err() + served.err()).doesNotContain("warning");
      assertThat(served.json().count("connections")).isEqualTo(1);
      assertThat(served.json().count("messages")).isEqualTo(200 + result.count("warmup_samples"));
      assertThat(result.count("samples")).isEqualTo(200).isEqualTo(result.count("messages"));
      assertRatesAgree(result, 64);
      assertFileAgrees(samples, result);
      return result;
    }
  }

  private static void assertFileAgrees(Path samples, Fields result) throws IOException {
    List<String> lines = Files.readAllLines(samples);
    assertThat(lines.getFirst()).isEqualTo("wire_ns,loopback_ns,difference_ns");
    List<long[]> rows =
        lines.stream()
            .skip(1)
            .map(line -> Arrays.stream(line.split(",")).mapToLong(Long::parseLong).toArray())
            .toList();
    assertThat(rows).allMatch(row -> row[0] > 0 && row[1] > 0 && row[2] == row[0] - row[1]);
    long[] sorted = rows.stream().mapToLong(row -> row[2]).sorted().toArray();
    assertThat(sorted).hasSize((int) result.count("samples"));
    assertThat(result.number("min_ns")).isEqualTo((double) sorted[0]);
    assertThat(result.number("p50_ns"))
        .isCloseTo((double) sorted[Math.ceilDiv(sorted.length, 2) - 1], withinPercentage(0.1));
    assertThat(result.count("negative_samples"))
        .isEqualTo(Arrays.stream(sorted).filter(n -> n < 0).count());
  }

  private Outcome run(Rperf command, String toml, Object... flags) throws IOException {
    Path file = Files.writeString(folder.resolve("config.toml"), toml);
    var arguments =
        new ArrayList<Object>(List.of("--both -d soft -c", file, "--samples-file", samples));
    arguments.addAll(List.of(flags));
    return Running.tool(command, arguments.toArray()).finish();
  }

  private Fields measure(String toml, String flags) throws IOException {
    return run(new Rperf(), toml, flags, "--json").succeeded().json();
  }

  @Test
  void anAgentAndAProbeRunFromTheirFiles() throws IOException {
    assertThat(agentAndProbe(folder, "soft", "0.0.0.0").text("role")).isEqualTo("client");
  }

  @Test
  void aDelayOnTheWireShowsInTheDifferenceAndNotInTheLoopback() throws IOException {
    long delay = Duration.ofMillis(40).toNanos();
    var delayed =
        new Rperf(
            Faults.on(
                "send",
                (_, _, real) -> {
                  Thread.sleep(Duration.ofNanos(delay));
                  return real.call();
                }));
    Fields result =
        run(delayed, "", "--count 15 --max-p99 30ms --json").failed(3, "--max-p99").json();
    assertThat(result.object("wire").count("min_ns")).isGreaterThan(delay);
    assertThat(result.object("loopback").count("p50_ns")).isLessThan(delay / 4);
    assertThat(result.count("p50_ns")).isBetween(delay * 3 / 4, 2 * delay);
  }

  @Test
  void negativeDifferencesAreKept() throws IOException {
    var instant =
        new Rperf(Faults.on("send", (_, _, _) -> CompletableFuture.completedFuture(null)));
    Fields result = run(instant, "", "--count 100 --size 256k --json").succeeded().json();
    assertThat(result.number("p50_ns")).isNegative();
    assertFileAgrees(samples, result);
  }

  @Test
  void aFailedSendIsNoSample() throws IOException {
    var broken = new RdmaException(RdmaException.Kind.DEVICE, "the wire broke");
    var failing =
        new Rperf(
            Faults.on(
                "send",
                (n, _, real) -> n == 15 ? CompletableFuture.failedFuture(broken) : real.call()));
    Fields result = run(failing, "", "--count 100 --json").failed(1, "the wire broke").json();
    assertThat(result.count("samples")).isEqualTo(15 - result.count("warmup_samples"));
    assertFileAgrees(samples, result);
  }

  @Test
  void aStopPrintsWhatWasMeasured() {
    var probe = new CompletableFuture<Running>();
    var stopping =
        new Rperf(
            Faults.on(
                "send",
                (n, _, real) -> {
                  if (n == 29) {
                    probe.join().terminate();
                  }
                  return real.call();
                }));
    probe.complete(Running.tool(stopping, "-d soft --count 100 --samples-file", samples));
    assertThat(probe.join().finish().failed(1, "interrupted").out())
        .contains("path shared-memory", "difference", "Samples: 20 in", "Written: 20 samples");
  }

  @Test
  void theKeysShapeTheTraffic() throws IOException {
    var sends = new ArrayList<QueuePair>();
    var counting =
        new Rperf(
            queuePair ->
                Faults.on(
                        "send",
                        (_, arguments, real) -> {
                          assertThat(((LocalMemory) arguments[0]).length()).isEqualTo(300);
                          sends.add(queuePair);
                          return real.call();
                        })
                    .apply(queuePair));
    String toml =
        """
        test_switch = false
        test = { msg_size = 300, qps_num = 3, concurrent_msgs = 2, iterations = 99, test_type = "AckRTT" }
        """;
    Fields result = run(counting, toml, "--json").succeeded().json();
    assertThat(sends).map(sends::indexOf).startsWith(0, 0, 2, 2, 4, 4, 0, 0).hasSize(10 + 99);
    assertThat(result.has("loopback")).isFalse();
    assertThat(result.count("p99_ns")).isEqualTo(result.object("wire").count("p99_ns"));
  }

  @Test
  void theLimiterHoldsTheRate() throws IOException {
    String toml =
        """
        bw_control.limiter = true
        test = { msg_size = 1024, rate_limiter = 1, burst_size = 4, iterations = 40 }
        """;
    assertThat(measure(toml, "").number("bytes_per_second") * 8).isLessThan(1.01 * (1 << 20));
  }

  @Test
  void theFileGetsItsShareUnderItsName() throws IOException {
    String toml =
        """
        device.name = "soft"
        test.iterations = 400
        sample.ratio = 0.25
        output = { filename = '%s', show_result = false }
        """
            .formatted(samples);
    Path file = Files.writeString(folder.resolve("quiet.toml"), toml);
    assertThat(Running.inJvm("rperf --both -c", file).finish().succeeded().out()).isEmpty();
    assertThat(Files.readAllLines(samples)).hasSizeBetween(45, 160);
  }

  @Test
  void keysWithoutEffectDrawAWarning() throws IOException {
    String toml =
        """
        [test]
        iterations = 7
        rate_limiter = 5
        tx_depth = 1_000_000
        [sample]
        enabled = false
        ratio = 0.5
        """;
    assertThat(run(new Rperf(), toml, "--count 5").succeeded().err())
        .contains(
            "line 2: test.iterations has no effect beside --count",
            "line 3: test.rate_limiter has no effect without bw_control.limiter",
            "line 4: test.tx_depth is lowered to 65536",
            "line 7: sample.ratio has no effect with sample.enabled = false");
    assertThat(Files.readAllLines(samples)).hasSize(1 + 5);
  }

  @Test
  void backgroundStreamsRunBesideATimedProbe() throws IOException {
    Path page = folder.resolve("rperf.html");
    Fields result =
        run(new Rperf(), "test.duration = 1", "--background 2 --json --report", page)
            .succeeded()
            .json();
    assertThat(result.number("seconds")).isGreaterThanOrEqualTo(1);
    assertThat(result.number("background_bytes_per_second")).isPositive();
    assertThat(Files.readString(page)).contains("2 streams of 64 KiB", "<svg");
  }

  @Test
  void anAgentOutlivesStrangersAndServesProbesTogether() throws IOException {
    Path file =
        Files.writeString(folder.resolve("a.toml"), "test.msg_size = 8\ntest.rx_depth = 64");
    try (var agent = Running.inJvm("rperf -d soft -c", file, "--bind", Running.HOST, 0);
        var device = Device.software()) {
      agent.awaitErr("line 1: test.msg_size has no effect on an agent");
      assertThat(Connector.to(device, Running.HOST, agent.port()).connect())
          .failsWithin(Duration.ofSeconds(30))
          .withThrowableThat()
          .withMessageContaining("this is an rperf agent");
      Object[] probe = {"rperf -d soft", Running.HOST, agent.port(), "--samples-file", samples, ""};
      probe[5] = "--duration 1h";
      try (var endless = Running.inJvm(probe)) {
        agent.awaitErr("has connected");
        probe[5] = "--count 5 --size 100k";
        Running.inJvm(probe).finish().succeeded();
        agent.terminate();
        agent.finish().succeeded();
        endless.finish().exited(1);
      }
    }
  }

  @Test
  void theAgentTakesNoMessageAboveTheLimit() {
    assertThat(ProbeHello.fromBytes(new ProbeHello(64 << 20, 255, 15).toBytes())).isPresent();
    assertThat(ProbeHello.fromBytes(new ProbeHello((64 << 20) + 1, 0, 0).toBytes())).isEmpty();
    assertThat(ProbeHello.fromBytes(new ProbeHello(-1, 0, 0).toBytes())).isEmpty();
  }

  @Test
  void refusesToLoseAFile() throws IOException {
    samples = folder.resolve("config.toml");
    run(new Rperf(), "# mine").failed(2, "would overwrite the configuration");
    assertThat(samples).hasContent("# mine");
    samples = folder.resolve("one.csv");
    run(new Rperf(), "", "--csv", samples).failed(2, "a file of their own");
    samples = folder.resolve("missing/samples.csv");
    run(new Rperf(), "").failed(2, "its folder does not exist");
  }

  @Test
  void anAgentRefusesTheProbesFlags() {
    Running.inJvm("rperf -d soft --count 5 --bind", Running.HOST, 0)
        .finish()
        .failed(2, "give --count to the probe");
  }
}
