package io.rdmaasync.internal.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.testing.Jvm;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Far more clients than {@code maxHandshakes} connect at once, as after a server's restart. */
class ConnectBurstTest {
  /** Each takes two descriptors in each process. */
  private static final int CLIENTS = 7000;

  /** The limits are the defaults. The time-outs are long, so that a slow machine passes too. */
  private static final Duration LONG = Duration.ofMinutes(3);

  private static final ConnectionOptions OPTIONS =
      ConnectionOptions.defaults()
          .withConnectTimeout(LONG)
          .withProbeTimeout(LONG)
          .withLivenessTimeout(LONG);

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  @Timeout(300)
  void allGetIn(int carriers) throws Exception {
    Process server = start(carriers, Server.class);
    Process clients = null;
    try {
      clients = start(carriers, Clients.class, server.inputReader().readLine());
      assertThat(clients.inputReader().readLine()).isEqualTo("{connected=" + CLIENTS + "}");
      assertThat(server.inputReader().readLine()).isEqualTo("accepted all");
    } finally {
      server.destroyForcibly();
      if (clients != null) {
        clients.destroyForcibly();
      }
    }
  }

  private static Process start(int carriers, Class<?> main, String... arguments)
      throws IOException {
    ProcessBuilder command = Jvm.of(main.getName(), arguments);
    command.command().add(1, "-Djdk.virtualThreadScheduler.parallelism=" + carriers);
    return command.redirectError(ProcessBuilder.Redirect.DISCARD).start();
  }

  static final class Server {
    private Server() {}

    public static void main(String[] arguments) throws Exception {
      var anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      var acceptor = Acceptor.bind(Device.software(), anyPort, OPTIONS);
      System.out.println(acceptor.localAddress().getPort());
      var accepted = new ArrayList<QueuePair>();
      while (accepted.size() < CLIENTS) {
        accepted.add(acceptor.accept(LONG));
      }
      System.out.println("accepted all");
      System.in.readAllBytes();
    }
  }

  static final class Clients {
    private Clients() {}

    public static void main(String[] arguments) throws IOException {
      var server =
          new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[0]));
      var connector = Connector.to(Device.software(), server, OPTIONS);
      var outcomes = new TreeMap<String, Integer>();
      for (var client : Stream.generate(connector::connect).limit(CLIENTS).toList()) {
        outcomes.merge(
            client.handle((_, error) -> error == null ? "connected" : error.getMessage()).join(),
            1,
            Integer::sum);
      }
      System.out.println(outcomes);
      System.in.readAllBytes();
    }
  }
}
