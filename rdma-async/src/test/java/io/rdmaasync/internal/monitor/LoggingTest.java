package io.rdmaasync.internal.monitor;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Fabric.Pair;
import io.rdmaasync.internal.runtime.LimitedLog;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class LoggingTest {
  /** The runtime has neither JFR nor JMX, like a small one from jlink. */
  @Test
  @Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aConnectionsLifeIsLoggedAndOnlyAnUnnoticedBreakWarns(@TempDir Path folder) throws Exception {
    ChildProgram.run(
        Service.class,
        folder,
        "--limit-modules=java.base,java.logging,jdk.net,jdk.unsupported",
        "-Dorg.slf4j.simpleLogger.log.io.rdmaasync.QueuePair=debug",
        "-Dio.rdmaasync.leakTraces=true");
  }

  static final class Service {
    private static final QueuePairOptions BARE = QueuePairOptions.defaults();
    private static final QueuePairOptions CHANNEL =
        BARE.withMessageChannel(ChannelOptions.defaults());
    private static final ByteArrayOutputStream LOG = new ByteArrayOutputStream();
    private static final CompletableFuture<Boolean> APPENDER_WORKS = new CompletableFuture<>();

    private Service() {}

    public static void main(String[] arguments) {
      PrintStream stderr = System.err;
      System.setErr(
          new PrintStream(LOG, true, UTF_8) {
            @Override
            public void println(String line) {
              APPENDER_WORKS.join();
              super.println(line);
            }
          });
      try (var fabric = Fabric.named("tcp")) {
        liveWhileTheAppenderIsStuck(fabric);
        breakConnections(fabric);
        leak(fabric.client());
        assertThatThrownBy(() -> Device.open(fabric.deviceOptions().withJmx(true)))
            .hasMessageContaining("needs the module java.management");
      } finally {
        System.setErr(stderr);
        stderr.print(LOG.toString(UTF_8));
      }
    }

    private static void liveWhileTheAppenderIsStuck(Fabric fabric) {
      Pair pair = fabric.connect(CHANNEL.withLabel("orderly {}"), CHANNEL);
      for (int i = 0; i < 100; i++) {
        await(pair.client().channel().send(new byte[8]));
        await(pair.server().channel().recv());
      }
      var end = pair.server().channel().recv();
      var shutdown = pair.client().shutdown(Duration.ofSeconds(30));
      assertThat(await(end)).isEmpty();
      pair.server().channel().close();
      await(shutdown);
      APPENDER_WORKS.complete(true);

      until("both ends are logged", () -> lines("Closed queue pair").size() == 2);
      assertThat(lines("DEBUG")).hasSize(4);
      assertThat(lines("Opened " + pair.client())).hasSize(1);
      assertThat(lines("Closed " + pair.client())).singleElement().asString().contains("CLOSED");
    }

    private static void breakConnections(Fabric fabric) {
      Pair receiving = fabric.connect(BARE);
      var receive = receiving.server().recv(LocalMemory.empty());
      Pair reading = fabric.connect(CHANNEL);
      var read = reading.server().channel().recv();
      Pair watched = fabric.connect(CHANNEL);
      var closed = watched.server().closed();
      List.of(receiving, reading, watched).forEach(pair -> pair.client().close());
      failure(receive, Kind.PEER_LOST);
      failure(read, Kind.PEER_LOST);
      await(closed);

      // A false warning would come before these two.
      Pair bare = fabric.connect(BARE.withLabel("private"), BARE.withLabel("a\nWARN b"));
      Pair channel = fabric.connect(CHANNEL);
      bare.client().close();
      channel.client().close();

      until(
          "both warn",
          () ->
              lines("The " + bare.server()).size() + lines("The " + channel.server()).size() == 2);
      LimitedLog.flush();
      assertThat(lines(" broke "))
          .hasSize(2)
          .allMatch(line -> line.contains("WARN ") && line.contains("broke with PEER_LOST"))
          .anyMatch(line -> line.contains("\"a?WARN b\""))
          .noneMatch(line -> line.contains("private"));
    }

    private static void leak(Device device) {
      device.allocate(4321);
      until(
          "the leak is logged with its place",
          () -> {
            System.gc();
            return !lines("Service.leak(").isEmpty();
          });
      assertThat(lines("region of 4321 bytes was dropped")).hasSize(1);
    }

    private static List<String> lines(String part) {
      return LOG.toString(UTF_8).lines().filter(line -> line.contains(part)).toList();
    }
  }
}
