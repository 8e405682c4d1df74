package io.rdmaasync.tools.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Running;
import io.rdmaasync.tools.testing.ShallowQueues;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The commands that connect a port to itself, which on iWARP takes an address and rdma_cm. */
@Tag("siw")
class OneHostIwarpTest {
  @Test
  void doctor() {
    assertThat(Running.inJvm("doctor -d siw0").finish().succeeded().out())
        .contains("siw0 port 1 wrote, read and sent");
  }

  @Test
  void load() {
    assertThat(Running.inJvm("load -d siw0 --size 64k --duration 0.3").finish().succeeded().out())
        .contains("siw0 port 1 rx_buffer compare : PASS", "type iWARP");
  }

  @Test
  void rperf(@TempDir Path folder) throws IOException {
    var probe =
        Running.inJvm(
            "rperf --both -c",
            ShallowQueues.rperfConfig(folder),
            "-d siw0 --count 50 --json --samples-file",
            folder.resolve("s.csv"));
    assertThat(probe.finish().succeeded().json().count("samples")).isEqualTo(50);
  }
}
