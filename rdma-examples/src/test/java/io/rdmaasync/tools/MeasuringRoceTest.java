package io.rdmaasync.tools;

import static io.rdmaasync.tools.testing.Results.assertPercentiles;
import static io.rdmaasync.tools.testing.Results.assertVerified;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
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
  private static final String QUICK = " --warmup 0.1 --json --verify ";

  /** One server takes all four runs, since a JVM is slow to start here. */
  @Test
  void sendBwVerifiesBetweenTwoProcesses() {
    try (var server =
        Running.jar("send_bw", QUICK, "--forever --count 2 --bind", Running.HOST, 0)) {
      assertVerified(call(server, "--workers 1"), 1, 2);
      assertVerified(call(server, "--workers 4"), 4, 2);
      assertVerified(call(server, "--workers 1000 --size 4k"), 1000, 2);
      Fields shallow = call(server, "--workers 1000 --size 4k --queue-depth 16");
      assertVerified(shallow, 1000, 2);
      assertThat(shallow.count("queue_depth")).isEqualTo(16);

      server.awaitOut("(.*\\n){4}");
      server.terminate();
      assertThat(server.finish().succeeded().out().lines())
          .hasSize(4)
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
    Fields result = Running.inJvm(command, QUICK, "--count 120").finish().succeeded().json();
    assertPercentiles(onVerbs(result));
    assertThat(result.count("samples")).isEqualTo(120);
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
    try (var cable = new Cable()) {
      cable.impair("delay 40ms");
      assertThat(cable.run("read_lat", "--count 8").count("min_ns"))
          .isBetween(40_000_000L, 79_999_999L);
      assertThat(cable.run("send_lat", "--count 8").count("min_ns"))
          .isBetween(20_000_000L, 39_999_999L);

      cable.impair("loss 5%");
      Fields lossy = cable.run("write_bw", "--size 64k --count 5 --mtu 1024");
      assertVerified(lossy, 4, 5);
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

  /** Two more Soft-RoCE devices on a veth pair, whose one direction can be made worse. */
  private static final class Cable implements AutoCloseable {
    private static final String SERVER = "198.51.100.66";

    Cable() {
      assertThat(System.getenv("RDMA_ADDR"))
          .as("only the lab's network may be changed")
          .isNotNull();
      shell(
          """
          ip link add slowa type veth peer name slowb
          ip address add 198.51.100.65/30 dev slowa
          ip address add %s/30 dev slowb
          for i in slowa slowb; do
            ip link set $i up
            echo 1 >/proc/sys/net/ipv4/conf/$i/accept_local
            rdma link add rxe$i type rxe netdev $i
          done
          """
              .formatted(SERVER));
    }

    void impair(String netem) {
      shell("tc qdisc replace dev slowa root netem " + netem);
    }

    /** Returns the client's result. */
    Fields run(String command, String flags) {
      try (var server = Running.inJvm(command, QUICK, "-d rxeslowb --bind", SERVER, 0);
          var client = Running.inJvm(command, QUICK, flags, "-d rxeslowa", SERVER, server.port())) {
        var called = client.finish();
        return new Pair(server.finish(), called).succeeded().client().json();
      }
    }

    @Override
    public void close() {
      shell("rdma link delete rxeslowa; rdma link delete rxeslowb; ip link delete slowa");
    }

    private static void shell(String script) {
      Running.process(new ProcessBuilder("sh", "-ec", script)).finish().succeeded();
    }
  }
}
