package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.DeviceInfo.LinkLayer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The tools against the stock ones, in both roles, on the {@link HostDevice}. Both ends are told
 * the device, port and GID, since a host may have several.
 */
@Tag("hardware")
class StockPeersTest {
  private static final int ROUNDS = 50;
  private static final Pattern LISTENING = Pattern.compile("(?i)listening on \\S*:(\\d+)\\s");

  private final DeviceInfo device = HostDevice.chosen().info();
  private final String host = HostDevice.chosen().address().getHostAddress();
  private final List<Process> started = new ArrayList<>();

  @TempDir private Path folder;

  /** A started program, and the file with all that it prints. */
  private record Program(Process process, Path log) {
    String output() {
      try {
        return Files.readString(log);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    boolean succeeds() throws InterruptedException {
      assertThat(process.waitFor(PATIENCE)).as("it ends, but printed: %s", output()).isTrue();
      return process.exitValue() == 0;
    }
  }

  @AfterEach
  void endPrograms() {
    started.forEach(Process::destroyForcibly);
  }

  @ParameterizedTest(name = "{0}, and ours serves: {1}")
  @CsvSource({"rc_pingpong, true", "rc_pingpong, false", "ud_pingpong, true", "ud_pingpong, false"})
  void pingPong(String tool, boolean oursServes) throws Exception {
    assumeTrue(device.supports(Feature.ENDPOINT_CONNECT), "the pingpongs do not run on iWARP");
    String flags = flags("-g") + " -s 512 -c -e";
    String own = tool + flags + " --timeout 60 ";
    String stock = "ibv_" + tool + flags + " ";

    List<String> outputs =
        oursServes ? serve(own + "--bind " + host, stock + host) : call(own + host, stock);

    assertThat(outputs)
        .allSatisfy(
            output ->
                assertThat(output).contains(ROUNDS + " iters in").doesNotContain("invalid data"));
  }

  @ParameterizedTest(name = "{0}, and ours serves: {1}")
  @CsvSource({
    "send_bw, true",
    "send_bw, false",
    "write_bw, true",
    "write_bw, false",
    "read_bw, true",
    "read_bw, false"
  })
  void perftest(String tool, boolean oursServes) throws Exception {
    assumeTrue(device.supports(Feature.ENDPOINT_CONNECT), "--perftest does not run on iWARP");
    String flags = flags("-x") + " -F -s 8192 ";
    String own = tool + flags + "--perftest --warmup 0 ";
    String stock = "ib_" + tool + flags;

    List<String> outputs =
        oursServes ? serve(own + "--bind " + host, stock + host) : call(own + host, stock);

    assertThat(outputs.get(oursServes ? 1 : 0)).containsPattern("(?m)^ 8192 +" + ROUNDS + " ");
  }

  @ParameterizedTest(name = "ours serves: {0}")
  @ValueSource(booleans = {true, false})
  void rping(boolean oursServes) throws Exception {
    assumeTrue(device.linkLayer() == LinkLayer.ETHERNET, "on InfiniBand rping needs IPoIB");
    String rping = "rping -vV -a %s -C %d".formatted(host, ROUNDS);
    String own = rping + " --timeout 60";

    List<String> outputs =
        oursServes ? serve(own + " -s", rping + " -c") : call(own + " -c", rping + " -s");

    // The stock tool exits with 0 even if its peer leaves early.
    assertThat(outputs)
        .allSatisfy(output -> assertThat(output).contains("rdma-ping-" + (ROUNDS - 1) + ":"));
  }

  /** Returns the flags that the pingpongs and perftest share, given their name for the GID's. */
  private String flags(String gidFlag) {
    return " -d %s -i %d -n %d".formatted(device.name(), device.port(), ROUNDS)
        + (device.linkLayer() == LinkLayer.ETHERNET
            ? " " + gidFlag + " " + device.preferredGid().orElseThrow().index()
            : "");
  }

  /** Runs our server, on a free port, and the stock client. */
  private List<String> serve(String own, String stock) throws Exception {
    Program server = start(ours(own + " -p 0"));
    until(
        "the server listens",
        () -> LISTENING.matcher(server.output()).find() || !server.process.isAlive());
    Matcher port = LISTENING.matcher(server.output());
    assertThat(port.find()).as("the server listens, but printed: %s", server.output()).isTrue();
    return outputs(server, start(words(stock + " -p " + port.group(1))));
  }

  /** Runs the stock server and our client, which is slower to start. */
  private List<String> call(String own, String stock) throws Exception {
    String port = " -p " + freePort();
    Program server = start(words(stock + port));
    Program client = start(ours(own + port));
    // A stock server does not say when it listens.
    for (int tries = 0;
        tries < 5 && !client.succeeds() && client.output().contains("refused");
        tries++) {
      client = start(ours(own + port));
    }
    return outputs(server, client);
  }

  /** Returns what the two ends print, which must both succeed. */
  private static List<String> outputs(Program server, Program client) throws InterruptedException {
    assertThat(client.succeeds() && server.succeeds())
        .as("the server printed:%n%s%nthe client printed:%n%s", server.output(), client.output())
        .isTrue();
    return List.of(server.output(), client.output());
  }

  private Program start(List<String> command) throws IOException {
    Path log = Files.createTempFile(folder, "output", "");
    started.add(
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start());
    return new Program(started.getLast(), log);
  }

  private static List<String> ours(String arguments) {
    Path java = Path.of(System.getProperty("java.home"), "bin", "java");
    Path jar =
        Path.of(System.getProperty("rdma.root"), "rdma-examples/target/rdma-async-tools.jar");
    var command = new ArrayList<>(List.of(java.toString(), "-jar", jar.toString()));
    command.addAll(words(arguments));
    return command;
  }

  private static List<String> words(String command) {
    return List.of(command.split(" +"));
  }

  private static int freePort() throws IOException {
    try (var socket = new ServerSocket(0, 1, HostDevice.chosen().address())) {
      return socket.getLocalPort();
    }
  }
}
