package io.rdmaasync.stress;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.wait.strategy.Wait;

/** The path that {@code send_bw} takes between two containers that share one {@code /dev/shm}. */
@Tag("containers")
class OneHostIT {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private static LocalImage image;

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

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "Docker's usual room, 65536, 0, shared-memory",
    "no room for a large ring, 17408, 0, shared-memory",
    "no room at all, 4, 0, tcp",
    "another user, 65536, 65534, tcp"
  })
  void everyByteArrivesOnThePathThatIsPossible(
      String situation, long kibibytes, String clientsUser, String path) throws Exception {
    try (var server = new GenericContainer<>(image.name());
        var client = new GenericContainer<>(image.name())) {
      server
          .withNetworkMode("none")
          .withSharedMemorySize(kibibytes << 10)
          .withCreateContainerCmdModifier(
              create -> create.getHostConfig().withIpcMode("shareable"));
      start(server, "send_bw --device soft --forever --bind 127.0.0.1 9000", "Listening on");
      String servers = "container:" + server.getContainerId();
      client
          .withNetworkMode(servers)
          .withCreateContainerCmdModifier(
              create -> create.withUser(clientsUser).getHostConfig().withIpcMode(servers));
      start(
          client,
          "send_bw --device soft 127.0.0.1 9000 --size 64k --count 500 --verify",
          "Measuring on");

      var docker = DockerClientFactory.instance().client();
      var exit = docker.waitContainerCmd(client.getContainerId()).start();
      assertThat(exit.awaitStatusCode(PATIENCE.toSeconds(), SECONDS)).as(client.getLogs()).isZero();
      assertThat(client.getLogs()).contains("path " + path);
    }
  }

  private static void start(GenericContainer<?> container, String arguments, String readyLine) {
    container
        .withCommand(image.tool(arguments))
        .waitingFor(Wait.forLogMessage("(?s)" + readyLine + ".*", 1).withStartupTimeout(PATIENCE))
        .start();
  }
}
