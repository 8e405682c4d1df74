package io.rdmaasync.tools.peer;

import static io.rdmaasync.tools.testing.Results.assertBandwidthAddsUp;
import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Json;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How servers and clients find each other, agree, and part. */
class SessionTest {
  private static final String WRITE = "write_bw -d soft --warmup 0 --json ";

  @Test
  void conflictingSettingsAreRefusedByNameOnBothEnds() {
    var pair =
        Pair.inJvm(WRITE + "--size 4k --workers 2 --sl 1", WRITE + "--size 8k --workers 2 --sl 2");
    for (Outcome end : List.of(pair.server(), pair.client())) {
      end.failed(2, "--size is 4k on the server but 8k on the client", "--sl is 1");
      assertThat(end.json().text("error")).doesNotContain("--workers");
    }
  }

  @Test
  void settingsThatClashOnlyTogetherAreRefusedToo() {
    var pair = Pair.inJvm(WRITE + "--count 5", WRITE + "--duration 5");
    pair.server().failed(2, "--count or --duration");
    pair.client().failed(2, "--count or --duration");
  }

  @Test
  void anotherCommandIsRefusedByName() {
    var pair = Pair.inJvm(WRITE, "send_lat -d soft");
    pair.server().failed(2, "send_lat", "write_bw");
    pair.client().failed(2, "send_lat", "write_bw");
  }

  @ParameterizedTest
  @ValueSource(strings = {"send_bw", "write_bw"})
  void aServerGivesEachClientsRate(String command) {
    String flags = command + " -d soft --warmup 10ms --json";
    try (var server = Running.inJvm(flags, "--clients 3 --size 1k --pollers 2 --bind", HOST, 0);
        var first = Running.inJvm(flags, "--count 30", HOST, server.port());
        var second = Running.inJvm(flags, "--verify", HOST, server.port());
        var third = Running.inJvm(flags, HOST, server.port())) {
      Fields total = server.finish().succeeded().json();
      assertBandwidthAddsUp(total);
      assertThat(total.asMap()).containsEntry("messages", 360).containsEntry("verified", true);
      assertThat(total.objects("per_client"))
          .extracting(client -> client.number("bytes_per_second"))
          .containsExactlyInAnyOrderElementsOf(
              List.of(first, second, third).stream()
                  .map(client -> client.finish().succeeded().json().number("bytes_per_second"))
                  .toList());
    }
  }

  @Test
  void aServerForEverOutlivesABadRunAndForgetsEachClientsSettings() {
    try (var server = Running.inJvm(WRITE, "--forever --size 64 --bind", HOST, 0)) {
      Running.inJvm(WRITE, "--count 3 --workers 1", HOST, server.port()).finish().succeeded();
      Running.inJvm(WRITE, "--size 65", HOST, server.port()).finish().failed(2, "--size");
      Running.inJvm(WRITE, "--count 5", HOST, server.port()).finish().succeeded();
      server.awaitOut("(.*\\n){3}");
      server.terminate();

      assertThat(server.finish().succeeded().out().lines().map(Json::readObject))
          .extracting(result -> result.get("status") + " " + result.get("messages"))
          .containsExactly("ok 3", "bad_usage null", "ok 20");
    }
  }

  @Test
  void aClientWaitsForItsServerOnlyIfAsked() throws IOException {
    int port;
    Running client;
    // A bound socket that does not listen refuses connections, and keeps the port from others.
    try (var holder = new Socket()) {
      holder.bind(new InetSocketAddress(HOST, 0));
      port = holder.getLocalPort();
      Running.inJvm(WRITE, HOST, port).finish().failed(1, HOST + ":" + port, "--wait");
      Running.inJvm(WRITE, "--wait 0.3", HOST, port).finish().failed(1, HOST + ":" + port);
      client = Running.inJvm(WRITE, "--wait 100 --count 1", HOST, port);
      client.awaitErr("Waiting for a server");
    }
    try (client;
        var server = Running.inJvm(WRITE, "--bind", HOST, port)) {
      new Pair(server.finish(), client.finish()).succeeded();
    }
  }

  @Test
  void aPortInUseIsNamed() {
    try (var server = Running.inJvm(WRITE, "--bind", HOST, 0)) {
      Running.inJvm(WRITE, "--bind", HOST, server.port()).finish().failed(1, ":" + server.port());
      server.terminate();
      assertThat(server.finish().failed(1, "interrupted").json().text("status"))
          .isEqualTo("interrupted");
    }
  }

  @Test
  void aStopAtTheIdleEndGivesBothWhatWasMeasured() {
    try (var server = Running.inJvm(WRITE, "--size 4k --duration 1h --bind", HOST, 0);
        var client = Running.inJvm(WRITE, HOST, server.port())) {
      client.awaitErr("measuring.* messages");
      Running.inJvm(WRITE, HOST, server.port()).finish().failed(1, "has all its --clients");
      server.terminate();

      for (Outcome end : List.of(server.finish(), client.finish())) {
        Fields result = end.failed(1, "interrupted").json();
        assertBandwidthAddsUp(result);
        assertThat(result.text("status")).isEqualTo("interrupted");
        assertThat(result.count("messages")).isPositive();
      }
    }
  }
}
