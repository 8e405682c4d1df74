package io.rdmaasync.tools;

import static io.rdmaasync.tools.testing.Running.HOST;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.tools.testing.Running;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A peer of another protocol meets a command that lacks the flag for it. */
class OtherProtocolIT {
  /** The library writes this warning to the process's own stderr. */
  @Test
  void aServersWarningNamesTheFlagsAndItGoesOn() {
    try (var server = Running.jar("send_bw -d soft --warmup 0 -n 1 -s 8 --bind", HOST, 0)) {
      Running.inJvm("send_bw -d soft --rdmapp", HOST, server.port()).finish().exited(1);
      server.awaitErr("WARN.*does not speak.*add --rdmapp.*add --perftest");
      Running.inJvm("send_bw -d soft --perftest --warmup 0", HOST, server.port())
          .finish()
          .exited(1);
      server.awaitErr("(?s)add --perftest.*add --perftest");

      Running.inJvm("send_bw -d soft", HOST, server.port()).finish().succeeded();
      assertThat(server.finish().exitCode()).isZero();
    }
  }

  /** rdmapp's server takes our greeting for the start of a long message, and waits for the rest. */
  @Test
  void aClientThatGetsNoAnswerNamesTheFlag() throws IOException {
    try (var silent = new ServerSocket(0, 2, InetAddress.getByName(HOST));
        var send = Running.inJvm("send_bw -d soft", HOST, silent.getLocalPort());
        var hello = Running.inJvm("helloworld -d soft", HOST, silent.getLocalPort())) {
      for (Running client : List.of(send, hello)) {
        client.awaitErr("No answer yet from .*add --rdmapp");
      }
      silent.accept().close();
      silent.accept().close();
      for (Running client : List.of(send, hello)) {
        client.finish().failed(1, "add --rdmapp");
      }
    }
  }
}
