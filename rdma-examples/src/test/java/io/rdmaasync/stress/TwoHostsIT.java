package io.rdmaasync.stress;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.dockerjava.api.DockerClient;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.Network;
import org.testcontainers.containers.output.OutputFrame.OutputType;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.utility.MountableFile;

/** Two containers on a network of their own, on the software device. */
@Tag("containers")
class TwoHostsIT {
  private static final Duration AFTER_A_KILL = Duration.ofSeconds(1);

  /** A silent peer is given up within one and a half times the liveness time-out. */
  private static final Duration LIVENESS = Duration.ofSeconds(15);

  /** Its 30 seconds, and the eighth by which the kernel may round timers up. */
  private static final Duration KEEP_ALIVE = Duration.ofSeconds(34);

  /** For a JVM to exit, and the engine to say so, on a busy machine. */
  private static final Duration ALLOWANCE = Duration.ofSeconds(5);

  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final String ENDLESS = "--size 64k --workers 1 --duration 300";
  private static final String PROGRESS = "(Listening|Measuring) on .*|.* messages of 64 KiB.*|";
  private static final String SILENCE = "no heartbeat came within the liveness time-out of 10 s";

  private static LocalImage image;

  private final DockerClient docker = DockerClientFactory.instance().client();
  private final Network network =
      Network.builder().createNetworkCmdModifier(command -> command.withInternal(true)).build();
  private final List<GenericContainer<?>> hosts = new ArrayList<>();
  private GenericContainer<?> server;
  private GenericContainer<?> client;
  private long deadline;

  @BeforeAll
  static void importImage() throws Exception {
    image = new LocalImage();
  }

  @AfterAll
  static void removeImage() {
    if (image != null) {
      image.close();
    }
  }

  @AfterEach
  void removeHosts() {
    hosts.forEach(GenericContainer::stop);
    network.close();
  }

  @Test
  void everyByteArrives() {
    start("--size 64k --count 500 --verify");
    allow(PATIENCE);
    assertThat(exitCode(client)).as(client.getLogs()).isZero();
    assertThat(exitCode(server)).as(server.getLogs()).isZero();
  }

  @Test
  void theServerOutlivesAKilledClient() throws Exception {
    startEndlessRun();
    docker.killContainerCmd(client.getContainerId()).exec();
    allow(AFTER_A_KILL);
    assertThat(lastWords(server, client)).doesNotContain(SILENCE);
  }

  @Test
  void theClientOutlivesAPausedServer() throws Exception {
    startEndlessRun();
    docker.pauseContainerCmd(server.getContainerId()).exec();
    allow(LIVENESS);
    assertThat(lastWords(client, server)).contains(SILENCE);
  }

  @Test
  void bothOutliveACutNetwork() throws Exception {
    startEndlessRun();
    cutOff(client);
    allow(LIVENESS);
    assertThat(lastWords(server, client)).contains(SILENCE);
    assertThat(lastWords(client, server)).contains(SILENCE);
  }

  /** A stream outlives a peer that only pauses, so it has no heartbeats to go by. */
  @Test
  void keepAliveEndsAnIdleStreamWhoseHostIsCutOff() {
    server = streamEnd("Listening");
    client = streamEnd("Reading", addressOf(server));
    Wait.forLogMessage("(?s)Reading.*", 1).waitUntilReady(server);
    cutOff(client);
    allow(KEEP_ALIVE);
    for (GenericContainer<?> host : List.of(server, client)) {
      assertThat(exitCode(host)).as(host.getLogs()).isZero();
      assertThat(host.getLogs()).contains("Reading", "SocketException: Connection reset by peer");
    }
  }

  private GenericContainer<?> streamEnd(String readyLine, String... arguments) {
    String file = StreamEnd.class.getName().replace('.', '/') + ".class";
    GenericContainer<?> host = new GenericContainer<>(image.name());
    host.withCopyFileToContainer(
        MountableFile.forClasspathResource(file), LocalImage.CLASSES + file);
    return start(host, image.program(StreamEnd.class, arguments), readyLine);
  }

  private void cutOff(GenericContainer<?> host) {
    docker
        .disconnectFromNetworkCmd()
        .withNetworkId(network.getId())
        .withContainerId(host.getContainerId())
        .exec();
  }

  /** Returns once data flows, so that the fault meets no handshake. */
  private void startEndlessRun() throws IOException, InterruptedException {
    start(ENDLESS);
    allow(PATIENCE);
    String counter = "/sys/class/net/eth0/statistics/rx_bytes";
    while (Long.parseLong(client.execInContainer(LocalImage.CAT, counter).getStdout().strip())
        < 1 << 20) {
      assertThat(deadline - System.nanoTime()).as("the time left for data to flow").isPositive();
    }
  }

  private void start(String settings) {
    server = host("send_bw --device soft 9000", "Listening on");
    client =
        host(
            "send_bw --device soft " + addressOf(server) + " 9000 " + settings,
            "Measuring on device soft, path tcp");
  }

  private GenericContainer<?> host(String arguments, String readyLine) {
    return start(new GenericContainer<>(image.name()), image.tool(arguments), readyLine);
  }

  private GenericContainer<?> start(GenericContainer<?> host, String[] command, String readyLine) {
    hosts.add(host);
    host.withNetwork(network)
        .withCommand(command)
        .waitingFor(Wait.forLogMessage("(?s)" + readyLine + ".*", 1).withStartupTimeout(PATIENCE))
        .start();
    return host;
  }

  private static String addressOf(GenericContainer<?> host) {
    var networks = host.getContainerInfo().getNetworkSettings().getNetworks();
    return networks.values().iterator().next().getIpAddress();
  }

  private void allow(Duration limit) {
    deadline = System.nanoTime() + limit.plus(ALLOWANCE).toNanos();
  }

  private int exitCode(GenericContainer<?> host) {
    var exit = docker.waitContainerCmd(host.getContainerId()).start();
    return exit.awaitStatusCode(
        Math.max(1000, (deadline - System.nanoTime()) / 1_000_000), MILLISECONDS);
  }

  /** Checks that the survivor exits with 1 and one line that names its peer, and returns that. */
  private String lastWords(GenericContainer<?> survivor, GenericContainer<?> lost) {
    assertThat(exitCode(survivor)).as(survivor.getLogs()).isEqualTo(1);
    List<String> lines =
        survivor
            .getLogs(OutputType.STDERR)
            .lines()
            .filter(line -> !line.matches(PROGRESS))
            .toList();
    assertThat(lines)
        .singleElement()
        .asString()
        .startsWith("send_bw: ")
        .contains("lost", addressOf(lost));
    return lines.getFirst();
  }
}
