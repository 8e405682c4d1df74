package io.rdmaasync.internal.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.testing.Jvm;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;

/** A connector in a process of its own, which prints how its connection ended and exits at once. */
final class ChildPeer implements AutoCloseable {
  private final Process process;

  ChildPeer(Fabric fabric, InetSocketAddress acceptor, Duration livenessTimeout)
      throws IOException {
    String port = Integer.toString(acceptor.getPort());
    process =
        Jvm.of(Main.class.getName(), fabric.toString(), port, livenessTimeout.toString())
            .redirectErrorStream(true)
            .start();
  }

  /** Sends a signal, by its name, to this process alone. */
  void signal(String name) throws IOException, InterruptedException {
    var kill = new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid()).start();
    assertThat(kill.waitFor()).isZero();
  }

  /** Waits for the exit, and returns stdout and stderr. */
  String output() throws IOException {
    return new String(process.getInputStream().readAllBytes(), UTF_8).strip();
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }

  static final class Main {
    private Main() {}

    public static void main(String[] arguments) {
      var fabric = Fabric.named(arguments[0]);
      var address = new InetSocketAddress(fabric.address(), Integer.parseInt(arguments[1]));
      var options = withLiveness(Duration.parse(arguments[2]));
      var queuePair = fabric.own(Connector.to(fabric.client(), address, options).connect().join());
      System.out.println(queuePair.closed().join().kind());
      System.exit(0);
    }
  }

  /** Returns options with this liveness time-out, or with none for zero. */
  static ConnectionOptions withLiveness(Duration timeout) {
    var options = ConnectionOptions.defaults();
    return timeout.isZero()
        ? options.withoutLivenessTimeout()
        : options.withLivenessTimeout(timeout);
  }
}
