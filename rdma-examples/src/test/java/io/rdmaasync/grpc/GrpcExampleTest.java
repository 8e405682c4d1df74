package io.rdmaasync.grpc;

import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Outcome;
import io.rdmaasync.tools.testing.Running;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The example's commands, as docs/netty.md gives them. This is in a tier because the command builds
 * what is missing, which it must not do inside Maven's own build.
 */
@Tag("consumer")
class GrpcExampleTest {
  private static final Path COMMAND = Path.of(System.getProperty("rdma.root"), "bin/grpc-example");

  @Test
  void bothEndsRunInOneProcess() {
    // Where there is no RDMA, the library warns that it takes the software device.
    Outcome both = Running.program(COMMAND).finish();
    assertThat(both.exitCode()).as("%s", both).isZero();
    assertThat(both.out().lines()).containsExactly("SERVING");
  }

  @Test
  void aClientCallsAnotherProcessAndSaysWhyOnceThatIsGone() {
    int port;
    try (var server = onSoft("serve", 0)) {
      port = server.port();
      assertThat(onSoft("call", port).finish().succeeded().out().lines())
          .containsExactly("SERVING");
    }
    onSoft("call", port).finish().failed(1, "UNAVAILABLE", "" + port);
  }

  private static Running onSoft(String role, int port) {
    return Running.program("env JAVA_OPTS=-Ddevice=soft", COMMAND, role, HOST, port);
  }
}
