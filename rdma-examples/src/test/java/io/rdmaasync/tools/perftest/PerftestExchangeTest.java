package io.rdmaasync.tools.perftest;

import static io.rdmaasync.tools.testing.Results.assertBandwidthAddsUp;
import static io.rdmaasync.tools.testing.Results.assertPercentiles;
import static io.rdmaasync.tools.testing.Running.HOST;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Device;
import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.PathFlags;
import io.rdmaasync.tools.report.OutputFlags;
import io.rdmaasync.tools.report.Report;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code --perftest} on the software device: against itself, and against a scripted client. */
class PerftestExchangeTest {
  private static final String OURS = " --perftest -d soft --json --warmup 0 ";
  private static final String SHORT_FORM =
      "0007:0010:00012a:abcdef:00001234:00007f0000001000:00000000\0";

  @ParameterizedTest
  @CsvSource({
    "send_bw, 65536, 1000",
    "write_bw, 65536, 5000",
    "read_bw, 65536, 1000",
    "atomic_bw, 8, 1000"
  })
  void bandwidthHasPerftestsDefaults(String command, int size, int count) {
    var pair = Pair.inJvm(command + OURS, command + OURS).succeeded();
    assertBandwidthAddsUp(pair.client().json());
    for (Outcome end : List.of(pair.server(), pair.client())) {
      assertThat(end.json().asMap())
          .containsAllEntriesOf(
              Map.of(
                  "message_bytes",
                  size,
                  "messages",
                  count,
                  "workers",
                  1,
                  "depth",
                  128,
                  "direction",
                  command.equals("read_bw") ? "server-to-client" : "client-to-server",
                  "peer_program",
                  "ib_" + command));
      assertThat(end.err())
          .contains("must run: ib_" + command, "-n " + count + " --use_old_post_send");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"send_bw", "write_bw"})
  void workersShareEachQueuePairsCountAndTheWarmUpIsNotInIt(String command) {
    String flags = command + " --perftest -d soft --json --warmup 20ms -s 100 -n 11 -q 2";
    var pair = Pair.inJvm(flags, flags + " --workers 5").succeeded();
    assertThat(pair.client().json().objects("per_worker"))
        .extracting(worker -> worker.count("messages"))
        .containsExactly(4L, 6L, 4L, 5L, 3L);
    assertThat(pair.client().json().count("warmup_messages")).isPositive();
    assertThat(pair.server().json().count("messages")).isEqualTo(22);
  }

  @ParameterizedTest
  @CsvSource({
    "send_lat, 0, 300",
    "send_lat --callbacks, 0, 300",
    "write_lat, 300, 299",
    "read_lat, 0, 300",
    "atomic_lat, 0, 300"
  })
  void latencyGivesEachEndItsOwnTimes(String command, int serverSamples, int clientSamples) {
    String flags = command + " --perftest -d soft --json --warmup 20ms -n 300";
    var pair = Pair.inJvm(flags, flags).succeeded();
    assertPercentiles(pair.client().json());
    assertThat(pair.client().json().count("samples")).isEqualTo(clientSamples);
    assertThat(pair.client().json().count("warmup_samples")).isPositive();
    assertThat(pair.server().json().count("samples")).isEqualTo(serverSamples);
  }

  @Test
  void anIdleServerStillPrintsAndReports(@TempDir Path folder) {
    for (String command : List.of("read_bw", "read_lat")) {
      Path page = folder.resolve(command);
      String flags = command + " --perftest -d soft --warmup 0 -n 5";
      var pair =
          Pair.of(at -> Running.inJvm(flags, at, "--report", page), at -> Running.inJvm(flags, at))
              .succeeded();
      assertThat(pair.server().out()).contains("lient", "with " + HOST);
      assertThat(page).content().contains("ib_" + command).doesNotContain("NaN");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "send_bw -n 9, send_bw -n 8",
    "send_bw -s 8, send_bw -s 9",
    "send_lat -n 9, send_lat -n 8",
    "write_lat -s 8, write_lat -s 4",
    "write_bw, send_bw",
    "read_lat, write_bw"
  })
  void commandLinesThatDifferEndWithTheOneThatIsNeeded(String server, String client) {
    var pair = Pair.inJvm(server + OURS + "--timeout 0.5", client + OURS + "--timeout 0.5");
    pair.server().failed(1, "check that it runs ib_" + server.split(" ", 2)[0]);
    pair.client().exited(1);
  }

  @Test
  void aClientThatCouldNotTimeItsRunIsNotBlamedOnItsFlags() {
    try (var server = Running.inJvm("write_bw", OURS, "--bind", HOST, 0)) {
      var plan =
          new ConnectionPlan(
              ConnectionPlan.Role.CLIENT,
              new InetSocketAddress(HOST, server.port()),
              Duration.ZERO);
      Running.tool(new ClientWithoutAClock(plan)).finish().succeeded();
      assertThat(server.finish().failed(1, "a rate of 0", "run it again").err())
          .doesNotContain("check that it runs");
    }
  }

  /** Goes through the exchange of ib_write_bw, and reports a rate of 0. */
  @Command(name = "client")
  private static final class ClientWithoutAClock implements Tool {
    private final ConnectionPlan plan;
    @Mixin private final PathFlags path = new PathFlags();

    ClientWithoutAClock(ConnectionPlan plan) {
      this.plan = plan;
    }

    @Override
    public void run(Console console) throws IOException {
      var program = new PerftestProgram(OperationKind.WRITE, false);
      Report report = new OutputFlags().open(console, "write_bw", Machine.facts());
      try (var device = Device.software();
          var peer =
              new PerftestPeer(
                  program, new PerftestFlags(), plan, device, false, console, report)) {
        ConnectionFields.describe(plan.role(), device.info(), report);
        peer.createQueuePairs(path.path(), List.of(RemoteMemory.of(0, 0, 0)));
        peer.connect(path, 8);
        peer.start(() -> {});
        peer.finish(new PerftestPeer.Summary(8, 5, 0));
      }
    }
  }

  @Test
  void theFlagOnOneEndAloneIsNamedOnBoth() {
    var pair = Pair.inJvm("read_bw" + OURS, "read_bw -d soft");
    pair.server().failed(1, "give --perftest to both ends");
    pair.client().failed(1, "If the peer is ib_read_bw, add --perftest");
  }

  @Test
  void bothFormsOfTheKeyRecordReadBack() {
    KeyRecord keys = KeyRecord.parse(SHORT_FORM.getBytes(ISO_8859_1)).orElseThrow();
    assertThat(keys)
        .isEqualTo(
            new KeyRecord(
                Endpoint.of(7, Gid.ZERO, 0x12a, 0xabcdef).withReadDepth(16),
                0x7f0000001000L,
                0x1234,
                false));
    assertThat(keys.toBytes()).asString(ISO_8859_1).isEqualTo(SHORT_FORM);
    assertThat(KeyRecord.length(keys.toBytes())).isEqualTo(SHORT_FORM.length());

    var withGid =
        new KeyRecord(Endpoint.of(0, Gid.of(InetAddress.getLoopbackAddress()), 1, 2), -1, -1, true);
    assertThat(withGid.toBytes()).hasSize(KeyRecord.length(withGid.toBytes()));
    assertThat(KeyRecord.parse(withGid.toBytes())).contains(withGid);
  }

  @ParameterizedTest
  @CsvSource({
    "'', hung up before it sent its page size",
    "7fffffff, the limit is 65536",
    "00001000 00000040 3900, (perftest 5.60) sent something else for its MTU"
  })
  void aStrangeOpeningIsNamed(String hex, String complaint) throws IOException {
    try (var server = Running.inJvm("send_bw", OURS, "--bind", HOST, 0);
        var socket = new Socket(HOST, server.port())) {
      socket.getOutputStream().write(Arrays.copyOf("5.60".getBytes(ISO_8859_1), 16));
      socket.getOutputStream().write(HexFormat.of().parseHex(hex.replace(" ", "")));
      socket.shutdownOutput();
      server.finish().failed(1, complaint);
    }
  }

  @Test
  void silenceTimesOutAndAMissingServerIsNamed() throws IOException {
    int port;
    try (var listener = new ServerSocket(0, 1, InetAddress.getByName(HOST))) {
      port = listener.getLocalPort();
      Running.inJvm("send_lat", OURS, "--timeout 0.2", HOST, port)
          .finish()
          .failed(1, "timed out", "its version");
    }
    Running.inJvm("send_lat", OURS, HOST, port)
        .finish()
        .failed(1, "cannot connect to " + HOST, "--wait");
  }
}
