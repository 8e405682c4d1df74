package io.rdmaasync.tools.examples;

import static io.rdmaasync.tools.testing.Running.HOST;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.tools.testing.Running;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** What echo must do on every device. */
abstract class EchoCases {
  private final String device;

  EchoCases(String device) {
    this.device = device;
  }

  Running echo(String flags) {
    return Running.inJvm("echo -d", device, flags);
  }

  @Test
  void bothEndsInOneProcess() {
    try (var both = echo("--bind " + HOST)) {
      assertThat(both.finish().succeeded().out().lines()).containsExactly("hello");
    }
  }

  @Test
  void servesClientsAtOnceAndOutlivesOneThatAborts() throws Exception {
    try (var server = echo("0 --bind " + HOST);
        var own = Device.open(device)) {
      var options = ConnectionOptions.defaults().withMessageChannel();
      var connector = Connector.to(own, HOST, server.port(), options);
      var staying = connector.connect().join().channel();
      try (var aborting = connector.connect().join().channel()) {
        assertEchoes(aborting, "bye".getBytes(UTF_8));
        aborting.abort();
      }
      server.awaitErr("Lost a client");

      try (var client = echo(HOST + " " + server.port() + " -m one -m two")) {
        assertThat(client.finish().succeeded().out().lines()).containsExactly("one", "two");
      }
      byte[] large = new byte[1 << 20];
      new Random(1).nextBytes(large);
      assertEchoes(staying, large);
      assertEchoes(staying, new byte[0]);

      server.terminate();
      assertThat(server.finish().succeeded().err()).containsOnlyOnce("Lost a client");
    }
  }

  private static void assertEchoes(MessageChannel channel, byte[] message) throws Exception {
    channel.send(message).get(60, TimeUnit.SECONDS);
    assertThat(channel.recv().get(60, TimeUnit.SECONDS)).hasValue(message);
  }
}
