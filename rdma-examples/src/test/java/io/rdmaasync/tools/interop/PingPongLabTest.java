package io.rdmaasync.tools.interop;

import static io.rdmaasync.tools.testing.Running.HOST;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Device;
import io.rdmaasync.Gid;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Ports;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The pingpongs against the stock tools, on Soft-RoCE. */
@Tag("lab")
class PingPongLabTest {
  private static final int ITERATIONS = 30;

  private static Running ours(String tool, Object... flags) {
    return Running.inJvm(tool, "--timeout 60 -n", ITERATIONS, join(flags));
  }

  /** The stock tools get {@code -e}, since their polling would take one of the two CPUs. */
  private static Running stock(String tool, Object... flags) {
    return Running.program("ibv_" + tool, "-e -n", ITERATIONS, join(flags));
  }

  private static String join(Object... flags) {
    return Arrays.stream(flags).map(String::valueOf).collect(Collectors.joining(" "));
  }

  private static int gid(boolean ipv4) {
    return Stock.gidIndex(entry -> entry.gid().isIpv4() == ipv4);
  }

  @ParameterizedTest
  @CsvSource({
    "ud_pingpong, '', 1024",
    "ud_pingpong, -c -s 4096 -r 1, 4096",
    "rc_pingpong, '', 4096",
    "rc_pingpong, -c -s 20000 -m 2048, 20000"
  })
  void callsStockServer(String tool, String flags, int size) throws Exception {
    int port = Stock.nextPort();
    try (var server = stock(tool, flags, "-g", gid(true), "-p", port)) {
      Ports.awaitListening(server, port);
      try (var client = ours(tool, flags, "-p", port, HOST)) {
        PingPongLines.assertRan(tool, client.finish(), server.finish(), size, ITERATIONS);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "ud_pingpong, '', 1024, true",
    "ud_pingpong, -c -s 4096, 4096, false",
    "rc_pingpong, '', 4096, false",
    "rc_pingpong, -c -s 20000 -m 2048, 20000, true"
  })
  void servesStockClientOnEitherKindOfGid(String tool, String flags, int size, boolean ipv4) {
    String ownFlags = flags.isEmpty() ? "-c -e" : flags;
    try (var server = ours(tool, ownFlags, "-p 0 --bind", HOST);
        var client = stock(tool, flags, "-g", gid(ipv4), "-p", server.port(), HOST)) {
      PingPongLines.assertRan(tool, server.finish(), client.finish(), size, ITERATIONS);
    }
  }

  @Test
  void stockServerWithoutAGidIsExplained() throws Exception {
    int port = Stock.nextPort();
    try (var server = stock("rc_pingpong", "-p", port)) {
      Ports.awaitListening(server, port);
      ours("rc_pingpong", "-p", port, HOST).finish().failed(1, "a stock server needs -g");
      assertThat(server.finish().exitCode()).isEqualTo(1);
    }
  }

  /** Unlike the C tool, the Go port gives its address before it tries the client's. */
  @Test
  void goServerWithTheOtherKindOfGidIsExplained() throws IOException {
    Gid linkLocal =
        Device.list().getFirst().gids().stream()
            .map(entry -> entry.gid())
            .filter(Gid::isLinkLocal)
            .findFirst()
            .orElseThrow();
    try (var listener = new ServerSocket(0, 1, InetAddress.getByName(HOST));
        var client =
            Running.inJvm("ud_pingpong --timeout 3", HOST + ":" + listener.getLocalPort());
        var socket = listener.accept()) {
      socket.getInputStream().readNBytes(52);
      socket
          .getOutputStream()
          .write(
              ("0000:00ffff:000001:" + HexFormat.of().formatHex(linkLocal.toBytes()))
                  .getBytes(US_ASCII));
      socket.shutdownOutput();

      Outcome outcome =
          client.finish().failed(1, "only one of them is IPv4; give this end -g " + gid(false));
      assertThat(outcome.err()).doesNotContain("was lost");
    }
  }

  @Test
  void stockClientWithoutAGidIsExplained() {
    try (var server = ours("ud_pingpong", "-p 0 --bind", HOST);
        var client = stock("ud_pingpong", "-p", server.port(), HOST)) {
      server.finish().failed(1, "the peer gave no GID");
      assertThat(client.finish().exitCode()).isEqualTo(1);
    }
  }
}
