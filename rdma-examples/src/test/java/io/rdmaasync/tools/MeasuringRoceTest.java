package io.rdmaasync.tools;

import static io.rdmaasync.tools.testing.Results.assertPercentiles;
import static io.rdmaasync.tools.testing.Results.assertVerified;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.LabLink;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The measuring commands on Soft-RoCE. */
@Tag("lab")
class MeasuringRoceTest {
  private static final String QUICK = " --warmup 0 --json --verify ";

  /** The server is in this JVM, since another takes many seconds to start in the lab. */
  @Test
  void sendBwVerifiesWithFewAndManyWorkers() {
    try (var server = Running.inJvm("send_bw", QUICK, "--forever --bind", Running.HOST, 0)) {
      assertVerified(call(server, "--workers 1 --count 1"), 1, 1);
      assertVerified(call(server, "--workers 4 --count 2 --size 256k"), 4, 2);
      Fields shallow = call(server, "--workers 1000 --count 1 --size 64 --queue-depth 16");
      assertVerified(shallow, 1000, 1);
      assertThat(shallow.count("queue_depth")).isEqualTo(16);
      server.awaitOut("(.*\\n){3}");
      server.terminate();
      assertThat(server.finish().succeeded().out().lines())
          .hasSize(3)
          .allMatch(line -> line.contains("\"verified\":true"));
    }
  }

  private static Fields call(Running server, String flags) {
    var client = Running.inJvm("send_bw", QUICK, flags, Running.HOST, server.port());
    return onVerbs(client.finish().succeeded().json());
  }

  @ParameterizedTest
  @CsvSource({"send_bw, 3", "write_bw, 20k", "read_bw, 20k", "atomic_bw, 8"})
  void bandwidthRunsBothWaysInOneProcess(String command, String size) {
    String flags = "--bidirectional --depth 2 --qps 2 --pollers 2 --mtu 1024 --count 10 --size ";
    Fields result = Running.inJvm(command, QUICK, flags, size).finish().succeeded().json();
    assertVerified(onVerbs(result), 8, 10);
    assertThat(result.count("mtu")).isEqualTo(1024);
  }

  @ParameterizedTest
  @ValueSource(strings = {"send_lat", "write_lat", "read_lat", "atomic_lat"})
  void latencyRunsInOneProcess(String command) {
    Fields result =
        Running.inJvm(command, "--warmup 10ms --json --verify --count 20")
            .finish()
            .succeeded()
            .json();
    assertPercentiles(onVerbs(result));
    assertThat(result.count("samples")).isEqualTo(20);
  }

  @Test
  void rdmaCmConnectsTwoEndsOrOneProcessAndInlineIsAsAsked() {
    String send = "send_bw -R -s 100 -n 5 -q 2" + QUICK;
    Fields result = Pair.inJvm(send + "-I 128", send).succeeded().client().json();
    assertVerified(onVerbs(result), 4, 5);
    assertThat(result.count("inline_bytes")).isGreaterThanOrEqualTo(128);
    assertThat(result.text("peer_gid")).contains(Running.HOST);

    Fields alone = Running.inJvm("read_lat -R -I 0 -n 5", QUICK).finish().succeeded().json();
    assertThat(onVerbs(alone).count("inline_bytes")).isZero();
  }

  @Test
  void rdmaCmOnOneEndAloneIsNamed() {
    try (var server = Running.inJvm("read_lat --bind", Running.HOST, 0)) {
      Running.inJvm("read_lat -R", Running.HOST, server.port())
          .finish()
          .failed(1, "Give -R to both ends");
    }
    try (var server = Running.inJvm("read_lat -R --bind", Running.HOST, 0)) {
      Running.inJvm("read_lat", Running.HOST, server.port())
          .finish()
          .failed(1, "Give -R to both ends");
    }
  }

  @Test
  void aLinkLocalAddressIsTakenAsJavaPrintsIt() throws SocketException {
    String address =
        NetworkInterface.getByName("rdma0")
            .inetAddresses()
            .filter(InetAddress::isLinkLocalAddress)
            .findFirst()
            .orElseThrow()
            .getHostAddress();
    assertThat(address).endsWith("%rdma0");
    String read = "read_lat -n 5" + QUICK;
    try (var server = Running.inJvm(read, "--bind", address, 0);
        var client = Running.inJvm(read, "[" + address + "]:" + server.port())) {
      assertThat(onVerbs(client.finish().succeeded().json()).text("gid")).startsWith("fe80:");
      server.finish().succeeded();
    }
    for (String spelling : List.of(address, "[" + address + "]")) {
      assertThat(Running.inJvm("devices -d", spelling).finish().succeeded().out()).contains("rxe0");
    }
  }

  @Test
  void aDelayOnTheWireShowsInTheLatencyAndLossInTheCounters() {
    try (var _ = new LabLink(1500)) {
      LabLink.shell("tc qdisc add dev enda root netem delay 40ms");
      assertThat(acrossTheLink("read_lat", "--count 8").count("min_ns"))
          .isBetween(40_000_000L, 79_999_999L);
      assertThat(acrossTheLink("send_lat", "--count 8").count("min_ns"))
          .isBetween(20_000_000L, 39_999_999L);

      LabLink.shell("tc qdisc replace dev enda root netem loss 5%");
      Fields lossy = acrossTheLink("write_bw", "--size 64k --count 2 --mtu 1024");
      assertVerified(lossy, 4, 2);
      assertThat(lossy.object("port_counters").asMap()).isNotEmpty().doesNotContainKey("sent_pkts");
    }
  }

  private static Fields onVerbs(Fields result) {
    assertThat(result.asMap())
        .containsEntry("provider", "verbs")
        .containsEntry("path", "verbs")
        .containsEntry("device", "rxe0");
    return result;
  }

  /** Runs from rxea to rxeb, and returns the client's result. */
  private static Fields acrossTheLink(String command, String flags) {
    try (var server = Running.inJvm(command, QUICK, "-d rxeb --bind", LabLink.ADDRESS_B, 0);
        var client =
            Running.inJvm(command, QUICK, flags, "-d rxea", LabLink.ADDRESS_B, server.port())) {
      var called = client.finish();
      return new Pair(server.finish(), called).succeeded().client().json();
    }
  }
}
