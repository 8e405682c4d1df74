package io.rdmaasync.internal.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.conformance.Await;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class KnownServersTest {
  private static InetSocketAddress port(int number) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), number);
  }

  @Test
  void aPlainServerIsTriedAgainAfterAWhile() {
    var known = new KnownServers(Duration.ofMillis(50));
    assertThat(known.notePlain(port(1), "silent")).isTrue();

    Await.until("it is forgotten", () -> known.whyPlain(port(1)) == null);
  }

  @Test
  void theOldestOfTooManyIsForgotten() {
    var known = new KnownServers(Duration.ofDays(1));
    for (int number = 0; number <= 4096; number++) {
      known.notePlain(port(number), "silent");
    }

    assertThat(known.whyPlain(port(0))).isNull();
    assertThat(known.whyPlain(port(1))).isEqualTo("silent");
  }

  @Test
  void aServerIsTrustedOnlyWhileAConnectionToItLasts() throws IOException {
    var known = new KnownServers(Duration.ofDays(1));
    try (var socket = SocketChannel.open()) {
      known.noteConnected(port(1), socket);
      assertThat(known.isConnected(port(1))).isTrue();
    }
    assertThat(known.isConnected(port(1))).isFalse();
  }
}
