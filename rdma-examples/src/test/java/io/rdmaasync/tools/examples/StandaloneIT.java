package io.rdmaasync.tools.examples;

import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Device;
import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each example runs from its one source file, on the library and the JDK alone. */
class StandaloneIT {
  private static final String SOFT = "-Ddevice=soft";
  private static final String SMALL = SOFT + " -Dworkers=3 -Dcount=10 -Dsize=1000";

  @TempDir Path folder;

  @Test
  void sendBandwidthIsShortAndRunsInOneProcess() throws IOException {
    var example = CopiedExample.of("SendBandwidth", folder);
    assertThat(Files.readAllLines(example.file())).hasSizeLessThan(100);
    // Where there is no RDMA, the library warns that it takes the software device.
    Outcome alone = example.start("-Dcount=2").finish();
    assertThat(alone.exitCode()).as("%s", alone).isZero();
    assertThat(alone.out()).contains("Sent 16777216 bytes", "Received 16777216 bytes");
    compiled(SOFT, "node1").finish().failed(2, "HOST PORT");
  }

  /** Its own server would listen on every address, so the library plays that here. */
  @Test
  void sendBandwidthReceivesFromAnotherProcess() throws Exception {
    try (var device = Device.software();
        var acceptor = Acceptor.bind(device, new InetSocketAddress(HOST, 0));
        var client = compiled(SMALL, HOST + " " + acceptor.localAddress().getPort());
        var queuePair = acceptor.accept(Duration.ofMinutes(2));
        var buffer = device.allocate(1000)) {
      for (int i = 0; i < 30; i++) {
        queuePair.send(buffer).get(60, TimeUnit.SECONDS);
      }
      assertThat(client.finish().succeeded().out()).contains("Received 30000 bytes");
    }
  }

  @Test
  void helloWorldAndEchoRunInOneProcess() throws IOException {
    try (var hello = CopiedExample.of("HelloWorld", folder).start(SOFT);
        var echo = CopiedExample.of("Echo", folder).start(SOFT)) {
      assertThat(hello.finish().succeeded().out().lines())
          .hasSize(10)
          .containsAll(HelloWorldCases.CLIENT_LINES);
      assertThat(echo.finish().succeeded().out().lines()).containsExactly("hello");
    }
  }

  @Test
  void blockStoreIsShortAndRunsInOneProcess() throws IOException {
    var example = CopiedExample.of("BlockStore", folder);
    assertThat(Files.readAllLines(example.file())).hasSizeLessThanOrEqualTo(80);
    assertThat(example.start(SOFT).finish().succeeded().out().lines()).containsExactly("hello");
  }

  @Test
  void fileCopyIsAClientOfItsCommand() throws IOException {
    Path source = Files.writeString(folder.resolve("source"), "content");
    Path target = folder.resolve("target");
    try (var server = Running.inJvm("file_copy -d soft 0 --bind", HOST, "--to", target)) {
      String checksum =
          CopiedExample.of("FileCopy", folder)
              .start(SOFT, HOST, server.port(), source)
              .finish()
              .succeeded()
              .out()
              .strip();
      assertThat(server.finish().succeeded().out()).startsWith(checksum + "  ");
    }
    assertThat(target).hasContent("content");
  }

  /** Starts SendBandwidth from the build's classes, which saves compiling it once more. */
  private static Running compiled(String properties, String arguments) {
    return Running.program(
        Path.of(System.getProperty("java.home"), "bin", "java"),
        "--enable-native-access=ALL-UNNAMED -cp",
        Path.of(System.getProperty("java.class.path")),
        properties,
        SendBandwidth.class.getName(),
        arguments);
  }
}
