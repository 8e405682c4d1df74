package io.rdmaasync.tools.latency;

import static io.rdmaasync.tools.testing.Results.assertPercentiles;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Faults;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The latency commands on the software device, in this JVM. */
class LatencyTest {
  private static final String QUICK = " -d soft --warmup 20ms ";
  private static final long DELAY_NANOS = 40_000_000;

  @ParameterizedTest
  @CsvSource({
    "send_lat, 3000, half_round_trip",
    "write_lat, 3000, half_round_trip",
    "write_lat, 1, half_round_trip",
    "read_lat, 3000, round_trip",
    "atomic_lat, 8, round_trip"
  })
  void bothEndsGiveTheSameFigures(String command, int size, String measures) {
    String flags = command + QUICK + "--json ";
    var pair = Pair.inJvm(flags + "--verify --size " + size, flags + "--count 250").succeeded();
    Fields result = pair.client().json();
    assertPercentiles(result);
    assertThat(result.asMap())
        .containsEntry("samples", 250)
        .containsEntry("measures", measures)
        .containsEntry("message_bytes", size)
        .containsEntry("verified", true)
        .containsKeys("peer_gc_pauses", "warmup_samples");
    assertThat(pair.server().json().count("p99_ns")).isEqualTo(result.count("p99_ns"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"send_lat", "write_lat", "read_lat", "atomic_lat"})
  void aTimedRunGivesAllPercentilesToo(String command) {
    Fields result =
        Running.inJvm(command, QUICK, "--duration 0.2 --json").finish().succeeded().json();
    assertPercentiles(result);
    assertThat(result.number("seconds")).isGreaterThan(0.1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"send_lat", "read_lat", "atomic_lat"})
  void callbacksOnOneEndMoveBothToThePoller(String name) {
    String flags = name + QUICK + "--json ";
    var pair = Pair.inJvm(flags + "--callbacks", flags + "--verify --count 250").succeeded();

    Fields result = pair.client().json();
    assertPercentiles(result);
    assertThat(result.asMap()).containsEntry("samples", 250).containsEntry("callbacks", true);
  }

  @Test
  void withCallbacksThePollerSendsAndAFlippedBitStillFailsVerify() {
    var senders = ConcurrentHashMap.<String>newKeySet();
    var server = new SendLat();
    server.intercept(
        Faults.on(
            "send",
            (n, arguments, real) -> {
              senders.add(Thread.currentThread().getName());
              if (n == 200) {
                Faults.flip(arguments, 3);
              }
              return real.call();
            }));
    var pair =
        Pair.of(
            at -> Running.tool(server, "-d soft", at),
            at ->
                Running.inJvm("send_lat -d soft --warmup 0 --count 500 --verify --callbacks", at));

    pair.client().failed(1, "verification failed");
    pair.server().failed(1, "verification failed");
    assertThat(senders).anyMatch(name -> name.startsWith("rdma-cq-poller"));
  }

  @Test
  void writeLatRefusesCallbacks() {
    Running.inJvm("write_lat -d soft --callbacks").finish().failed(2, "leave out --callbacks");
  }

  static Stream<Arguments> operations() {
    return Stream.of(
        Arguments.of(new SendLat(), "send", "send_lat", DELAY_NANOS / 2),
        Arguments.of(new WriteLat(), "write", "write_lat", DELAY_NANOS / 2),
        Arguments.of(new ReadLat(), "read", "read_lat", DELAY_NANOS),
        Arguments.of(new AtomicLat(), "fetchAndAdd", "atomic_lat", DELAY_NANOS));
  }

  @ParameterizedTest
  @MethodSource("operations")
  void aKnownDelayShows(LatencyCommand client, String method, String name, long expected) {
    client.intercept(Faults.on(method, delayed(1)));
    var pair =
        Pair.of(
            at -> Running.inJvm(name, "-d soft", at),
            at -> Running.tool(client, "-d soft --warmup 0 --count 6 --max-p99 15ms --json", at));
    pair.server().succeeded();
    Fields result = pair.client().failed(3, "above --max-p99").json();
    assertThat(result.count("min_ns")).isBetween(expected, 2 * expected - 1);
    assertThat(result.text("status")).isEqualTo("missed_threshold");
  }

  @Test
  void aRareDelayAtTheServerShowsInTheTailAlone() {
    var server = new SendLat();
    server.intercept(Faults.on("send", delayed(40)));
    var pair =
        Pair.of(
            at -> Running.tool(server, "-d soft", at),
            at -> Running.inJvm("send_lat -d soft --warmup 0 --count 200 --json", at));
    Fields result = pair.succeeded().client().json();
    assertThat(result.count("p99_ns")).isGreaterThanOrEqualTo(DELAY_NANOS / 2);
    assertThat(result.count("p50_ns")).isLessThan(DELAY_NANOS / 2);
  }

  @ParameterizedTest
  @MethodSource("operations")
  void aFlippedBitFailsVerify(LatencyCommand client, String method, String name) {
    client.intercept(
        Faults.on(
            method,
            (n, arguments, real) -> {
              if (n != 20) {
                return real.call();
              }
              switch (method) {
                case "read" -> {
                  return ((CompletableFuture<?>) real.call())
                      .thenRun(() -> Faults.flip(arguments, 3));
                }
                case "fetchAndAdd" -> arguments[1] = 3L;
                default -> Faults.flip(arguments, 3);
              }
              return real.call();
            }));
    var pair =
        Pair.of(
            at -> Running.inJvm(name, "-d soft", at),
            at -> Running.tool(client, "-d soft --warmup 0 --count 50 --verify", at));
    pair.client().failed(1, "verification failed");
    pair.server().failed(1, "verification failed");
  }

  @Test
  void aSweepFillsTheTableAndThePage(@TempDir Path folder) throws IOException {
    Path html = folder.resolve("latency.html");
    Outcome outcome =
        Running.inJvm("send_lat", QUICK, "--size 8..32 --count 50 --max-p99 1h --report", html)
            .finish()
            .succeeded();
    assertThat(outcome.out())
        .contains("device soft, path in-process", "half a round trip", "GC ms")
        .containsSubsequence(List.of("p50", "p99", "p99.9", "p99.99", "max", "min us"))
        .containsSubsequence(List.of("8 B", "16 B", "32 B"));
    assertThat(Files.readString(html))
        .contains("Latency by percentile", "Latency by message size", "<polyline")
        .doesNotContain("NaN");
  }

  @Test
  void aStopKeepsTheEarlierPointsOfASweep() {
    var run = new CompletableFuture<Running>();
    var command = new SendLat();
    command.intercept(
        Faults.on(
            "send",
            (_, arguments, real) -> {
              if (((LocalMemory) arguments[0]).length() == 16) {
                run.join().terminate();
              }
              return real.call();
            }));
    run.complete(Running.tool(command, "-d soft --warmup 0 --size 8..4k --count 5"));
    assertThat(run.join().finish().failed(1, "interrupted").out())
        .contains(" 8 B", " 16 B")
        .doesNotContain(" 32 B");
  }

  private static Faults.Fault delayed(int every) {
    return (n, _, real) -> {
      if (n % every == 0) {
        Thread.sleep(Duration.ofNanos(DELAY_NANOS));
      }
      return real.call();
    };
  }
}
