package io.rdmaasync.internal.runtime;

import java.io.IOException;
import java.net.SocketOption;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;

/**
 * The timing of TCP's keep-alive. The peer's kernel answers the probes, so they tell a host that is
 * gone from a process that has only paused.
 *
 * @param idleSeconds the silence after which the first probe goes
 * @param intervalSeconds the time between probes
 * @param probes how many may go unanswered
 */
public record KeepAlive(int idleSeconds, int intervalSeconds, int probes) {
  /** Gives up after 30 seconds. */
  public static final KeepAlive DEFAULT = new KeepAlive(10, 5, 4);

  /** Turns keep-alive on, with this timing where the system can set it. */
  public void applyTo(SocketChannel socket) throws IOException {
    socket.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
    time(socket);
  }

  /** Sets the timing alone. */
  public void time(SocketChannel socket) throws IOException {
    // The options are found by name, since their constants need the module jdk.net.
    for (SocketOption<?> option : socket.supportedOptions()) {
      switch (option.name()) {
        case "TCP_KEEPIDLE" -> set(socket, option, idleSeconds);
        case "TCP_KEEPINTERVAL" -> set(socket, option, intervalSeconds);
        case "TCP_KEEPCOUNT" -> set(socket, option, probes);
        default -> {}
      }
    }
  }

  private static <T> void set(SocketChannel socket, SocketOption<T> option, Object value)
      throws IOException {
    socket.setOption(option, option.type().cast(value));
  }
}
