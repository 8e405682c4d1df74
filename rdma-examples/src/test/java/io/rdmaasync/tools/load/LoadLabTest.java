package io.rdmaasync.tools.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.LabLink;
import io.rdmaasync.tools.testing.Running;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("lab")
class LoadLabTest {
  private static final String SHORT = "--size 128k --duration 0.3";

  @Test
  void passesOnOnePortLoopedBack() {
    assertThat(Running.inJvm("load -d rxe0", SHORT).finish().succeeded().out())
        .contains(
            "rxe0 port 1 rx_buffer compare : PASS",
            "rxe0 port 1 -> rxe0 port 1 RDMA write transmitted ",
            "rxe0 port 1 type RoCE V2 has no byte counters");
  }

  @Test
  void passesBetweenTwoDevices() {
    try (var _ = new LabLink(9000)) {
      Fields result =
          Running.inJvm("load --pair rxea:1,rxeb:1 --gid-index 1 --json", SHORT)
              .finish()
              .succeeded()
              .json();
      assertThat(LoadTest.assertPassed(result))
          .map(one -> one.text("gid") + " to " + one.text("target_device"))
          .containsExactly(
              "::ffff:" + LabLink.ADDRESS_A + " to rxeb",
              "::ffff:" + LabLink.ADDRESS_B + " to rxea");
    }
  }

  @Test
  void aFlippedByteFailsItsDirectionBetweenServerAndClient() {
    try (var server = Running.inJvm("load -d rxe0 --size 64k --json --bind", Running.HOST, 0)) {
      LoadTest.withFirstWriteFlipped("-d rxe0", Running.HOST, server.port())
          .failed(1, "FAIL", "byte 1000 of write 1");
      Fields result = server.finish().failed(1, "FAIL").json();
      assertThat(result.text("path")).isEqualTo("verbs");
      assertThat(result.objects("per_direction"))
          .map(one -> one.flag("passed"))
          .containsExactly(true, false);
    }
  }

  @Test
  void refusesAWriteAboveThePortsLargest() {
    Running.inJvm("load -d rxe0 --size 2g").finish().failed(2, "largest message of rxe0 port 1");
  }
}
