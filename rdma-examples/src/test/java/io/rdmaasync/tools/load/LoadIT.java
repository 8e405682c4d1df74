package io.rdmaasync.tools.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Running;
import org.junit.jupiter.api.Test;

class LoadIT {
  @Test
  void aSignalOnOneHostDrainsAndReportsOnBoth() {
    try (var server = Running.jar("load -d soft --size 1m --bind", Running.HOST, 0);
        var client = Running.inJvm("load -d soft --json", Running.HOST, server.port())) {
      server.awaitOut("Press Ctrl-C");
      server.terminate();
      assertThat(server.finish().succeeded().out())
          .contains("compare : PASS", "path shared-memory");
      assertThat(LoadTest.assertPassed(client.finish().succeeded().json())).hasSize(2);
    }
  }

  @Test
  void aKilledPeerEndsTheRun() {
    try (var server = Running.jar("load -d soft --size 1m --bind", Running.HOST, 0);
        var client = Running.inJvm("load -d soft", Running.HOST, server.port())) {
      client.awaitOut("Press Ctrl-C");
      server.signal("KILL");
      assertThat(client.finish().failed(1, "lost the server").out()).doesNotContain("PASS");
    }
  }
}
