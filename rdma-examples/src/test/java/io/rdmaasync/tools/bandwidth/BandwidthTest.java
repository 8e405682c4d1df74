package io.rdmaasync.tools.bandwidth;

import static io.rdmaasync.tools.testing.Results.assertBandwidthAddsUp;
import static io.rdmaasync.tools.testing.Results.assertVerified;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Faults;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The bandwidth commands on the software device, in this JVM. */
class BandwidthTest {
  private static final String QUICK = " -d soft --warmup 20ms --json ";

  @ParameterizedTest
  @CsvSource({
    "send_bw, 5000, server-to-client",
    "write_bw, 5000, client-to-server",
    "read_bw, 5000, server-to-client",
    "atomic_bw, 8, client-to-server"
  })
  void movesAndChecksEveryMessage(String command, int size, String direction) {
    Fields result = json(command, "--verify --workers 5 --depth 3 --qps 2 --count 40 --size", size);
    assertVerified(result, 5, 40);
    assertThat(result.asMap())
        .containsEntry("command", command)
        .containsEntry("direction", direction)
        .containsEntry("provider", "soft")
        .containsEntry("device", "soft")
        .containsEntry("path", "in-process")
        .containsEntry("message_bytes", size);
  }

  @ParameterizedTest
  @ValueSource(strings = {"send_bw", "write_bw", "read_bw", "atomic_bw"})
  void runsBothWaysForATime(String command) {
    Fields result = json(command, "--bidirectional --duration 0.1 --size 8 --depth 4");
    assertBandwidthAddsUp(result);
    assertThat(result.flag("verified")).isFalse();
    assertThat(result.number("seconds")).isGreaterThan(0.05);
    assertThat(result.objects("per_worker")).hasSize(8);
    assertThat(result.objects("per_direction"))
        .extracting(part -> part.text("direction"))
        .containsExactly("client-to-server", "server-to-client");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 7, 8, 9})
  void checksMessagesTooShortToNameThemselves(int size) {
    assertVerified(
        json("send_bw", "--verify --workers 9 --depth 2 --count 100 --size", size), 9, 100);
  }

  @Test
  void aThousandWorkersShareAQueueOfSixteen() {
    Fields result = json("send_bw", "--verify --workers 1000 --queue-depth 16 --count 5 --size 1k");
    assertVerified(result, 1000, 5);
    assertThat(result.count("queue_depth")).isEqualTo(16);
  }

  @Test
  void theDefaultsAreRdmappsShape() {
    Fields small = json("send_bw", "--size 1");
    assertThat(small.asMap()).containsEntry("workers", 4).containsEntry("messages", 4 * 8192);
    assertThat(small.asMap()).containsEntry("depth", 1).containsEntry("qps", 1);
    assertThat(json("send_bw", "--count 1").count("message_bytes")).isEqualTo(2 << 20);
  }

  @Test
  void warmsUpByDefaultAndCountsNoneOfIt() {
    var sent = new AtomicLong();
    var command = new SendBw();
    command.intercept(
        Faults.on(
            "send",
            (_, arguments, real) -> {
              sent.addAndGet(((LocalMemory) arguments[0]).length());
              return real.call();
            }));
    Fields result =
        Running.tool(command, "-d soft --size 1 --count 10 --json").finish().succeeded().json();
    assertThat(result.count("messages")).isEqualTo(40);
    assertThat(result.count("warmup_messages")).isPositive().isEqualTo(sent.get() - 40);
  }

  @Test
  void eachPointOfASweepStartsAfreshAsItWouldAlone() {
    Set<QueuePair> queuePairs = ConcurrentHashMap.newKeySet();
    var command = new WriteBw();
    command.intercept(
        queuePair -> {
          queuePairs.add(queuePair);
          return queuePair;
        });
    List<Fields> results =
        Running.tool(
                command,
                "-d soft --warmup 0.1 --json --size 64..128 --workers 1,2 --qps 1,2 --count 9")
            .finish()
            .succeeded()
            .jsonList();

    assertThat(results)
        .extracting(r -> r.count("message_bytes"), r -> r.count("workers"), r -> r.count("qps"))
        .containsExactly(
            tuple(64L, 1L, 1L),
            tuple(64L, 2L, 1L),
            tuple(64L, 2L, 2L),
            tuple(128L, 1L, 1L),
            tuple(128L, 2L, 1L),
            tuple(128L, 2L, 2L));
    assertThat(results).allMatch(result -> result.number("warmup_seconds") > 0);
    assertThat(queuePairs).hasSize(2 * 8).allMatch(queuePair -> queuePair.closed().isDone());
  }

  @Test
  void keepsItsDepthInFlightAndNoMore() {
    var held = new CompletableFuture<Void>();
    var command = new WriteBw();
    var early = new AtomicLong();
    command.intercept(
        Faults.on(
            "write",
            (_, _, real) -> {
              early.addAndGet(held.isDone() ? 0 : 1);
              return ((CompletableFuture<?>) real.call()).thenCompose(_ -> held);
            }));
    try (var run = Running.tool(command, "-d soft --warmup 0 --size 8 --workers 2 --depth 5")) {
      run.awaitErr("measuring");
      assertThat(early).hasValue(10);
      held.complete(null);
      run.finish().succeeded();
    }
  }

  @Test
  void flagsOfEitherEndShapeTheQueuePairsOfBoth() {
    Set<QueuePair> queuePairs = ConcurrentHashMap.newKeySet();
    var client = new SendBw();
    client.intercept(
        queuePair -> {
          queuePairs.add(queuePair);
          return queuePair;
        });
    String serverFlags = "--mtu 1024 --tclass 104 --sl 3 --queue-depth 16 --pollers 2 --size 4k";
    var pair =
        Pair.of(
                at -> Running.inJvm("send_bw", QUICK, serverFlags, at),
                at -> Running.tool(client, QUICK, "--qps 2 --size 4096 --count 7 --verify", at))
            .succeeded();

    assertVerified(pair.server().json(), 4, 7);
    assertVerified(pair.client().json(), 4, 7);
    assertThat(pair.client().json().asMap()).containsEntry("mtu", 1024).containsEntry("pollers", 2);
    assertThat(queuePairs)
        .extracting(queuePair -> queuePair.connection().options())
        .extracting(
            o -> o.trafficClass(),
            o -> o.serviceLevel(),
            o -> o.sendDepth(),
            o -> o.sendCompletionQueue().isPresent())
        .containsExactlyInAnyOrder(tuple(104, 3, 16, false), tuple(104, 3, 16, true));
  }

  @Test
  void aMissedThresholdIsOneEndsAffairAndEndsNoSweep() {
    var pair =
        Pair.inJvm("read_bw" + QUICK, "read_bw" + QUICK + "--size 1,2 --count 5 --min-gbps 9000");
    pair.server().succeeded();
    assertThat(pair.client().failed(3, "below --min-gbps 9000", "1 more").jsonList())
        .extracting(result -> result.text("status"), result -> result.count("messages"))
        .containsExactly(tuple("missed_threshold", 20L), tuple("missed_threshold", 20L));
    assertThat(json("read_bw", "--count 5 --min-gbps 0.000001").text("status")).isEqualTo("ok");
  }

  @Test
  void refusesMoreMemoryThanThereIsBeforeAnyPoint() {
    Outcome outcome = Running.inJvm("send_bw", QUICK, "--workers 60000 --size 1,1GiB").finish();
    assertThat(outcome.failed(1, "TiB of memory", "lower --workers or --size").jsonList())
        .extracting(result -> result.text("status"))
        .containsExactly("failed");
  }

  private static Fields json(String command, Object... flags) {
    String words = String.join(" ", List.of(flags).stream().map(Object::toString).toList());
    return Running.inJvm(command, QUICK, words).finish().succeeded().json();
  }
}
