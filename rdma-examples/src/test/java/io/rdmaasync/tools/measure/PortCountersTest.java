package io.rdmaasync.tools.measure;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PortCountersTest {
  @TempDir Path port;

  @Test
  void showsTheTroubleThatMovedAndNotTheTraffic() throws IOException {
    set("counters/port_xmit_data", "1");
    set("counters/symbol_error", "5");
    set("counters/link_downed", "2");
    set("counters/port_xmit_wait", "N/A (no PMA)");
    set("hw_counters/rnr_nak_retry_err", "0");
    var before = PortCounters.read(port);

    set("counters/port_xmit_data", "1000");
    set("counters/symbol_error", "8");
    set("hw_counters/rnr_nak_retry_err", "40");

    assertThat(before.errorsSince())
        .isEqualTo(Map.of("symbol_error", 3L, "rnr_nak_retry_err", 40L));
  }

  @Test
  void aPortWithoutCountersHasNone() {
    assertThat(PortCounters.read(port).errorsSince()).isEmpty();
  }

  private void set(String name, String value) throws IOException {
    Files.createDirectories(port.resolve(name).getParent());
    Files.writeString(port.resolve(name), value + "\n");
  }
}
