package io.rdmaasync.frameworks;

import static io.rdmaasync.frameworks.Framework.FLIGHT;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Arrow Flight, Reactor Netty and Vert.x: under the agent, and with the code that the docs give.
 */
class FrameworksTest extends UnderAgent {
  @Test
  void flightsDoGetAndDoPut() {
    try (var server = start(FLIGHT, withAgent(LOOPBACK), "FlightCases", "server")) {
      Outcome client = run(FLIGHT, withAgent(LOOPBACK), "FlightCases", "client", server.port());
      assertOverRdma(client, "DoGet");
      assertOverRdma(client, "DoPut");
    }
  }

  @ParameterizedTest
  @CsvSource({"REACTOR, ReactorCases", "VERTX, VertxCases"})
  void eachProtocolOfAWebFramework(Framework framework, String program) {
    Outcome outcome = run(framework, withAgent(LOOPBACK), program, keyStore());
    for (String tls : List.of("", " with TLS")) {
      for (String version : List.of("HTTP/1.1", "HTTP/2")) {
        assertOverRdma(outcome, version + tls + ", echo");
        assertOverRdma(outcome, version + tls + ", file");
      }
      assertOverRdma(outcome, "HTTP/1.1" + tls + ", WebSocket");
    }
    assertThat(outcome.err()).as("only the agent's line").hasLineCount(1);
  }

  private Path keyStore() {
    Path file = work.resolve("keys.p12");
    Path keytool = Path.of(System.getProperty("java.home"), "bin", "keytool");
    String certificate = "-genkeypair -keyalg EC -dname CN=localhost -ext san=ip:127.0.0.1";
    Running.program(keytool, certificate, "-storepass password -keystore", file).finish().exited(0);
    return file;
  }

  /** A block's fence names its framework, which keeps it from the default tests. */
  @ParameterizedTest
  @EnumSource(names = {"FLIGHT", "REACTOR", "VERTX"})
  void theDocsCodeRunsWithoutTheAgent(Framework framework) throws IOException {
    String fence = "```java " + framework.name().toLowerCase(Locale.ROOT);
    Matcher block =
        Pattern.compile("(?s)" + fence + "\n(.*?// prints ([^\n]*).*?)```")
            .matcher(Files.readString(Framework.ROOT.resolve("docs/agent.md")));
    assertThat(block.find()).as(fence).isTrue();
    Path source = Files.writeString(work.resolve("Snippet.java"), block.group(1));
    String library =
        Arrays.stream(System.getProperty("java.class.path").split(":"))
            .filter(entry -> entry.matches(".*/(rdma-async|native-glue|slf4j-api)-\\d[^/]*jar"))
            .collect(Collectors.joining(":"));
    List<String> flags =
        withoutAgent(
            "-Dvertx.disableDnsResolver=true", "-cp", framework.classPath() + ":" + library);
    assertThat(run(framework, flags, source).out().lines()).containsExactly(block.group(2));
  }
}
