package io.rdmaasync.tools.peer;

import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Pair;
import io.rdmaasync.tools.testing.Running;
import java.net.InetSocketAddress;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every usual spelling of an address, wherever a command takes one. */
class AddressesTest {
  private static final String WRITE = "write_bw -d soft --warmup 0 -n 1 -s 8";

  private static ConnectionPlan plan(String words) {
    var flags = new StartFlags();
    Launcher.parser(flags).parseArgs(words.isEmpty() ? new String[0] : words.split(" "));
    return flags.plan();
  }

  @ParameterizedTest
  @CsvSource({
    "node1, node1, 18515",
    "node1:9000, node1, 9000",
    "node1 9000, node1, 9000",
    "node1 -p 9000, node1, 9000",
    "node1:9000 --port=9000, node1, 9000",
    "10.0.0.1, 10.0.0.1, 18515",
    "10.0.0.1:9000, 10.0.0.1, 9000",
    "::1, ::1, 18515",
    "::1 9000, ::1, 9000",
    "[::1], ::1, 18515",
    "[::1] 9000, ::1, 9000",
    "[::1]:9000, ::1, 9000",
    "::ffff:10.0.0.1, ::ffff:10.0.0.1, 18515",
    "fe80::1%eth0, fe80::1%eth0, 18515",
    "FE80:0:0:0:0:0:0:1%2 9000, FE80:0:0:0:0:0:0:1%2, 9000",
    "[fe80::1%eth0.100]:9000, fe80::1%eth0.100, 9000"
  })
  void aClientTakes(String words, String host, int port) {
    ConnectionPlan plan = plan(words);
    assertThat(plan.role()).isEqualTo(ConnectionPlan.Role.CLIENT);
    assertThat(plan.address()).isEqualTo(InetSocketAddress.createUnresolved(host, port));
  }

  @ParameterizedTest
  @CsvSource({
    "--server, *, 18515",
    "9000, *, 9000",
    "-p 9000, *, 9000",
    "--bind *:9000, *, 9000",
    "--bind :9000, *, 9000",
    "--bind 127.0.0.1:9000, 127.0.0.1, 9000",
    "--bind [::1]:9000, ::1, 9000",
    "--bind [::1] --server, ::1, 18515",
    "--bind ::1 9000, ::1, 9000"
  })
  void aServerTakes(String words, String host, int port) {
    ConnectionPlan plan = plan(words);
    assertThat(plan.role()).isEqualTo(ConnectionPlan.Role.SERVER);
    assertThat(plan.address())
        .isEqualTo(
            host.equals("*") ? new InetSocketAddress(port) : new InetSocketAddress(host, port));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      send_bw localhost:1 2                 | the port is given twice, as 1 and as 2
      send_bw localhost:1 -p 2              | the port is given twice
      send_bw localhost:                    | 'localhost:' is not an address
      send_bw localhost:70000               | PORT must be from 1 to 65535
      send_bw [::1                          | is not an address
      send_bw ::1%lo:9000                   | [::1]:9000
      send_bw localhost --server            | --server takes no HOST
      rc_pingpong localhost:1 -p 2          | the port is given twice
      rping -c -a [::1]:0                   | -p must be from 1
      load --pair [::1,soft                 | --pair takes two ports
      """)
  void whatIsAmbiguousOrWrongIsRefused(String commandLine, String complaint) {
    Running.inJvm(commandLine).finish().failed(2, complaint);
  }

  @ParameterizedTest
  @CsvSource({
    WRITE + ", --bind %s:0, %s:%s",
    WRITE + ", --bind [%s] -p 0, -p %2$s [%1$s]",
    "rc_pingpong -d soft -n 2, --bind %s:0, %s:%s",
    "ud_pingpong -d soft -n 2, --bind %s:0, -servername %s:%s",
    "rping --device soft -C 2, -s -a %s:0, -c -a %s:%s"
  })
  void theEndsMeet(String command, String listen, String call) {
    try (var server = Running.inJvm(command, listen.formatted(HOST));
        var client = Running.inJvm(command, call.formatted(HOST, server.port()))) {
      Outcome called = client.finish();
      new Pair(server.finish(), called).succeeded();
    }
  }
}
