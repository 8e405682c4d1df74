package io.rdmaasync.tools.peer;

import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Listens on a plain TCP port for one client of a stock tool, which exchanges addresses there. */
public final class SocketListener implements AutoCloseable {
  private final ServerSocket socket = new ServerSocket();
  private final Console console;

  /** Listens, and says where. */
  public SocketListener(InetSocketAddress address, Console console) throws IOException {
    this.console = console;
    try {
      socket.bind(address, 1);
    } catch (IOException e) {
      socket.close();
      throw ToolException.failed(
          "cannot listen on %s (%s); choose another -p or --bind"
              .formatted(TextFormat.address(address), e.getMessage()));
    }
    SessionRunner.announce(console, (InetSocketAddress) socket.getLocalSocketAddress());
  }

  /** Returns the port that it listens on. */
  public int port() {
    return socket.getLocalPort();
  }

  /** Waits for the client, or for Ctrl-C, and then stops listening. */
  public Socket accept() throws IOException {
    try (socket) {
      return console.stop().await(Tasks.start("accept", socket::accept));
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
