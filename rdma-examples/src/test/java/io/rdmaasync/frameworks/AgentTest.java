package io.rdmaasync.frameworks;

import static io.rdmaasync.frameworks.Framework.NETTY;
import static io.rdmaasync.frameworks.Framework.NETTY41;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The agent's own behaviour, on small Netty programs. */
class AgentTest extends UnderAgent {
  private static final String ON_RDMA =
      PREFIX + "Netty's connections with 127.0.0.0/8 go over RDMA, on device soft";

  private Running server(List<String> flags) {
    return start(NETTY, flags, "Echo", "epoll", "server");
  }

  @ParameterizedTest
  @CsvSource({
    "NETTY, nio",
    "NETTY, epoll",
    "NETTY, io_uring",
    "NETTY_OLDEST, nio",
    "NETTY_OLDEST, epoll",
    "NETTY_OLDEST, io_uring"
  })
  void aProgramSeesWhatItSeesWithoutTheAgent(Framework netty, String transport) {
    Outcome stock = run(netty, withoutAgent(), "Scenes", transport);
    Outcome ours = run(netty, withAgent(LOOPBACK), "Scenes", transport);
    assertThat(ours.err()).doesNotContain("ERROR", "SLF4J", "\tat ", "Exception");
    assertThat(ours.err().lines().filter(line -> line.contains("WARN")))
        .as("the warning about the listener that never accepts")
        .isNotEmpty()
        .allMatch(line -> line.contains("uses TCP and not RDMA"));
    assertThat(ours.out()).hasLineCount(22).doesNotContain("spins").isEqualTo(stock.out());
    assertThat(agentsLines(ours)).containsExactly(ON_RDMA);
    assertThat(ours.err().lines().filter(line -> line.endsWith(" used RDMA")))
        .map(line -> line.replace(" used RDMA", ""))
        .containsExactly(
            "classes and options",
            "before connecting",
            "half-close",
            "back-pressure",
            "another loop",
            "slow move",
            "loop shutdown",
            "idle",
            "descriptors",
            "accepting when asked");
  }

  @Test
  void aClientTalksToAnRdmaServerAndAPlainOneAndTheFirstTakesBothKinds() {
    try (var rdma = server(withAgent(LOOPBACK));
        var plain = server(withoutAgent())) {
      // The RDMA connection comes last, since its later control frames would count for the next.
      Object[] client = {"Echo", "nio", "client", plain.port(), rdma.port()};
      Outcome fellBack = run(NETTY, withAgent(LOOPBACK), client);
      assertOverRdma(fellBack, "port " + rdma.port());
      assertOverTcp(fellBack, "port " + plain.port());
      assertThat(fellBack.err()).containsOnlyOnce(plain.port() + " uses TCP and not RDMA");

      Outcome listed = run(NETTY, withAgent("127.0.0.1:" + rdma.port()), client);
      assertOverRdma(listed, "port " + rdma.port());
      assertOverTcp(listed, "port " + plain.port());
      assertThat(listed.err()).as("no try, and so no warning").hasLineCount(1);

      assertOverTcp(run(NETTY, withoutAgent(), client), "port " + rdma.port());
    }
  }

  /** The echo server sends the magic back, as an acceptor would, and then the client's hello. */
  @Test
  void aServerTakesNoHandshakeFromAPeerThatItDoesNotList() {
    try (var server = server(withAgent("127.9.9.9"))) {
      Outcome client = run(NETTY, withAgent(LOOPBACK), "Echo", "epoll", "client", server.port());
      assertOverTcp(client, "port " + server.port());
      server.terminate();
      assertThat(agentsLines(server.finish())).isEmpty();
    }
  }

  @Test
  void itReachesANettyThatIsNotOnTheClassPath() throws IOException {
    Files.copy(NETTY.folder().resolve("classes/Nested.class"), work.resolve("Nested.class"));
    List<String> flags = withAgent(LOOPBACK, "-cp", work.toString());
    try (var server = start(NETTY, flags, "Nested", NETTY.folder(), "Echo", "io_uring", "server")) {
      Outcome client =
          run(NETTY, flags, "Nested", NETTY.folder(), "Echo", "epoll", "client", server.port());
      assertOverRdma(client, "port " + server.port());
    }
  }

  @Test
  void withNoDeviceItSaysWhyAndTheProgramRunsAsBefore() {
    List<String> flags = withAgent(LOOPBACK, "-Dio.rdmaasync.device=nosuch0");
    try (var server = server(flags)) {
      Outcome client = run(NETTY, flags, "Echo", "epoll", "client", server.port());
      assertOverTcp(client, "port " + server.port());
      assertThat(client.err())
          .hasLineCount(1)
          .startsWith(PREFIX + "the program stays on TCP, because")
          .contains("io.rdmaasync.device is nosuch0");
    }
  }

  @Test
  void withNetty41ItSaysWhyAndTheProgramRunsAsBefore() {
    Outcome echo = run(NETTY41, withAgent(LOOPBACK), "OldEcho");
    assertOverTcp(echo, "echo");
    assertThat(echo.err()).hasLineCount(1).contains("stays on TCP", "Netty 4.1", "needs Netty 4.2");
  }

  @ParameterizedTest
  @ValueSource(strings = {"netty-handler", "netty-codec-base"})
  void withoutAJarThatItNeedsItNamesTheJarAndTheProgramRunsAsBefore(String missing)
      throws IOException {
    var classPath = new StringJoiner(":").add(NETTY.folder().resolve("classes").toString());
    try (Stream<Path> jars = Files.list(NETTY.folder().resolve("jars"))) {
      jars.map(Path::toString).filter(name -> !name.contains(missing)).forEach(classPath::add);
    }
    try (var server = server(withAgent(LOOPBACK))) {
      List<String> flags = withAgent(LOOPBACK, "-cp", classPath.toString());
      Outcome client = run(NETTY, flags, "Echo", "nio", "client", server.port());
      assertOverTcp(client, "port " + server.port());
      assertThat(client.err()).hasLineCount(1).contains("stays on TCP", "lacks " + missing);
    }
  }

  @Test
  void itDoesNotStartWithoutAGoodListOfPeers() {
    Outcome unset = start(NETTY, withoutAgent("-javaagent:" + jar), "Scenes", "nio").finish();
    unset.failed(1, "io.rdmaasync.peers is not set", "-Dio.rdmaasync.peers=10.0.0.0/16");
    Outcome bad = start(NETTY, withAgent("10.0.0.0/99"), "Scenes", "nio").finish();
    bad.failed(1, "\"10.0.0.0/99\" in io.rdmaasync.peers");
    assertThat(unset.out() + unset.err() + bad.out() + bad.err()).hasLineCount(2);
  }

  @Test
  void itsJarHoldsNoClassThatCouldClashWithAProgramsOwn() throws IOException {
    try (var zip = new ZipFile(jar.toFile())) {
      assertThat(zip.stream().map(ZipEntry::getName).filter(name -> name.endsWith(".class")))
          .contains("io/rdmaasync/Device.class")
          .allMatch(name -> name.startsWith("io/rdmaasync/"));
    }
  }
}
