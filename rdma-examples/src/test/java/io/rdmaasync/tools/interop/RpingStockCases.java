package io.rdmaasync.tools.interop;

import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * rping against the stock tool. That exits 0 after a disconnect in mid-run, so lines are counted.
 */
abstract class RpingStockCases {
  @ParameterizedTest
  @CsvSource({"'', 12", "-S 65535, 2"})
  void callsStockServer(String size, int rounds) throws Exception {
    int port = Stock.nextPort();
    try (var server = Running.program("rping -s -v -a", HOST, "-p", port, size)) {
      Stock.awaitCmListener(server, port);
      try (var client =
          Running.inJvm("rping -c -vV --timeout 60 -a", HOST, "-p", port, size, "-C", rounds)) {
        assertSameData(client.finish().succeeded(), server.finish(), rounds);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"'', 12", "-S 65535, 2"})
  void servesStockClient(String size, int rounds) {
    try (var server = Running.inJvm("rping -s -vV --timeout 60 -p 0 -a", HOST, size, "-C", rounds);
        var client = stockClient(server, size + " -C " + rounds)) {
      assertSameData(client.finish(), server.finish().succeeded(), rounds);
    }
  }

  @Test
  void persistentServerOutlivesAClientThatOffersTooMuch() {
    try (var server = Running.inJvm("rping -s -P -V --timeout 60 -p 0")) {
      try (var tooLarge = stockClient(server, "-S 65 -C 1")) {
        server.awaitErr("offers 65 bytes");
        assertThat(tooLarge.finish().out()).isEmpty();
      }
      try (var one = stockClient(server, "-C 5");
          var other = stockClient(server, "-C 7 -S 23")) {
        assertThat(one.finish().exited(0).out()).hasLineCount(5);
        assertThat(other.finish().exited(0).out()).hasLineCount(7);
      }
      server.terminate();
      assertThat(server.finish().succeeded().err()).hasLineCount(2);
    }
  }

  private static Running stockClient(Running server, String flags) {
    return Running.program("rping -c -vV -a", HOST, "-p", server.port(), flags);
  }

  private static void assertSameData(Outcome client, Outcome server, int rounds) {
    assertThat(client.exited(0).out().lines())
        .as("%s%n%s", client, server)
        .hasSize(rounds)
        .allMatch(line -> line.startsWith("ping data: rdma-ping-"));
    assertThat(server.exited(0).out().lines())
        .isEqualTo(client.out().lines().map(line -> "server " + line).toList());
  }
}
