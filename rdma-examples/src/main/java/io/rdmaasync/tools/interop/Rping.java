package io.rdmaasync.tools.interop;

import static java.util.Objects.requireNonNullElse;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.HostAndPort;
import io.rdmaasync.tools.cli.StopSignal;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.TimedWait;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.measure.ReadTargets;
import io.rdmaasync.tools.peer.DeviceFlags;
import io.rdmaasync.tools.peer.SessionRunner;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code rping}, a peer for the stock tool of that name. */
@Command(
    name = "rping",
    header = "Exchange reads and writes over an rdma_cm connection with rping, or itself.",
    footer = {
      "",
      "Examples:",
      "  rdma-async rping -s -v                   a server for: rping -c -a node1 -C 10",
      "  rdma-async rping -c -a node1 -C 10 -vV   a client of:  rping -s"
    })
public final class Rping implements Tool {
  private static final int DEFAULT_PORT = 7174;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(names = "-s", description = "Run the server.")
  private boolean server;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(names = "-c", description = "Run the client.")
  private boolean client;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(
      names = "-a",
      paramLabel = "ADDRESS",
      description =
          "Connect to this address, or listen on it. Default for a server: all IPv4 addresses.")
  private @Nullable String host;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(
      names = "-p",
      paramLabel = "PORT",
      description = "Use this port for the server (0 takes a free one). Default: 7174.")
  private @Nullable Integer port;

  @Option(
      names = "-S",
      paramLabel = "BYTES",
      description =
          "Move this many bytes in each round; a server takes up to this many. Default: 64.")
  private int size = 64;

  @Option(
      names = "-C",
      paramLabel = "N",
      description =
          "Stop after this many rounds; a server fails if its client leaves earlier. Default: at Ctrl-C.")
  private long count;

  @FlagGroup(FlagGroup.Kind.OUTPUT)
  @Option(names = "-v", description = "Print the data.")
  private boolean verbose;

  @Option(names = "-V", description = "Check the data, and fail if it is wrong.")
  private boolean validate;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(names = "-P", description = "Server: serve any number of clients, until Ctrl-C.")
  private boolean persistent;

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = "-d",
      arity = "0..1",
      paramLabel = "NAME",
      description = "Do as --device with a name, and as --debug without one.")
  void debugOrDevice(String name) {
    if (!name.matches("[scvVP]*")) {
      deviceName = name;
      return;
    }
    // In a group such as -dvV, the letters after the d arrive as its value.
    debug = true;
    server |= name.contains("s");
    client |= name.contains("c");
    verbose |= name.contains("v");
    validate |= name.contains("V");
    persistent |= name.contains("P");
  }

  @FlagGroup(FlagGroup.Kind.OUTPUT)
  @Option(names = "--debug", description = "Note each step, on stderr.")
  private boolean debug;

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = "--device",
      paramLabel = "NAME",
      description =
          "Use this device; soft is the software device. Default: the one that the address leads to.")
  private @Nullable String deviceName;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "Give up on a peer that is silent for this long. Default: 10.")
  private Duration timeout = Duration.ofSeconds(10);

  @Override
  public void run(Console console) {
    Usage.require(server != client, "give -s for the server or -c for the client");
    Usage.require(server || host != null, "a client needs -a with the server's address");
    Usage.require(server || !persistent, "-P is for the server");
    Usage.range("-S", size, 23, 65535);
    Usage.range("-C", count, 0, Long.MAX_VALUE);

    // A client that is asked to stop finishes its round, so that the server sees an orderly end.
    var timedWait = new TimedWait(timeout, server ? console.stop() : new StopSignal());
    String text = requireNonNullElse(host, "0.0.0.0");
    var at = server ? HostAndPort.parseListening("-a", text) : HostAndPort.parse("-a", text);
    var address = PingPongFlags.resolve(at, port, DEFAULT_PORT, client);
    try (var device = openDevice(address, console)) {
      var options =
          ConnectionOptions.defaults()
              .withProtocol(device.info().isSoftware() ? Protocol.NATIVE : Protocol.RDMA_CM)
              .withConnectTimeout(timeout)
              .withQueuePair(
                  QueuePairOptions.defaults()
                      .withSendDepth(16)
                      .withReceiveDepth(2)
                      .withReadDepth(1));
      if (server) {
        listen(device, address, options, timedWait, console);
      } else {
        var qp = console.stop().await(Connector.to(device, address, options).connect());
        call(qp, timedWait, console);
      }
    }
  }

  /**
   * Runs the client. The last go-ahead shows that the server has everything, so it just
   * disconnects.
   */
  private void call(QueuePair qp, TimedWait timedWait, Console console) {
    try (var peer = new RpingProtocol(qp, timedWait, debugger(console))) {
      var buffers = RpingProtocol.Buffers.allocate(qp, size);
      long round = 0;
      for (; (count == 0 || round < count) && !console.stop().requested(); round++) {
        byte[] data = peer.ping(buffers, RpingProtocol.payload(round, size));
        inspect(data, round, "ping data: ", console);
      }
      if (round < count) {
        throw ToolException.interrupted();
      }
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // the stage only tidies up
  private void listen(
      Device device,
      InetSocketAddress address,
      ConnectionOptions options,
      TimedWait timedWait,
      Console console) {
    Consumer<QueuePair> prepare =
        qp -> {
          var peer = new RpingProtocol(qp, timedWait, debugger(console));
          qp.attach(peer);
          qp.closed().thenRun(peer::close);
        };
    try (var acceptor = Acceptor.bind(device, address, options.withBeforeConnect(prepare))) {
      SessionRunner.announce(console, acceptor.localAddress());
      if (!persistent) {
        QueuePair qp = console.stop().await(acceptor.accept());
        acceptor.close();
        serve(qp, console);
        return;
      }
      for (var next = acceptor.accept();
          console.stop().awaitQuietly(next);
          next = acceptor.accept()) {
        QueuePair qp = next.join();
        Thread.startVirtualThread(() -> serveOneOfMany(qp, console));
      }
    }
  }

  private void serveOneOfMany(QueuePair qp, Console console) {
    try {
      serve(qp, console);
    } catch (RuntimeException e) {
      if (!console.stop().requested()) {
        console.note("rping: " + ToolException.from(e).getMessage());
      }
    }
  }

  private void serve(QueuePair qp, Console console) {
    long rounds = 0;
    try (var peer = qp.attachment(RpingProtocol.class).orElseThrow();
        var buffer = ReadTargets.allocate(qp.domain(), size)) {
      while (pong(peer, buffer, rounds, console)) {
        rounds++;
      }
    }
    if (rounds < count) {
      throw ToolException.failed(
          "the client left after " + TextFormat.count(rounds, "round") + ", but -C is " + count);
    }
  }

  private boolean pong(RpingProtocol peer, MemorySlice buffer, long round, Console console) {
    return peer.pong(buffer, data -> inspect(data, round, "server ping data: ", console));
  }

  private void inspect(byte[] data, long round, String label, Console console) {
    int at = validate ? Arrays.mismatch(data, RpingProtocol.payload(round, data.length)) : -1;
    if (at >= 0) {
      throw ToolException.failed("data mismatch! Byte " + at + " of round " + round + " is wrong");
    }
    if (verbose) {
      console.out().println(label + RpingProtocol.printable(data));
      if (console.out().checkError()) {
        throw ToolException.failed("cannot write to standard output");
      }
    }
  }

  private Consumer<String> debugger(Console console) {
    return debug ? console::note : _ -> {};
  }

  /**
   * Opens the named device, or else the one that the route to the address uses, as the stock tool
   * does.
   */
  private Device openDevice(InetSocketAddress address, Console console) {
    var options = DeviceOptions.defaults();
    if (deviceName != null) {
      return DeviceFlags.open(options.withName(deviceName), false, console);
    }
    try {
      InetAddress local = server ? address.getAddress() : sourceFor(address);
      if (!local.isAnyLocalAddress()) {
        return Device.open(local.getHostAddress());
      }
    } catch (IOException | RdmaException e) {
      debugger(console)
          .accept("Taking the best device, as the address names none: " + e.getMessage());
    }
    return DeviceFlags.open(options, false, console);
  }

  /**
   * Returns the local address of the route to the target. Connecting a UDP socket sends nothing.
   */
  private static InetAddress sourceFor(InetSocketAddress target) throws IOException {
    try (var socket = new DatagramSocket()) {
      socket.connect(target);
      return socket.getLocalAddress();
    }
  }
}
