package io.rdmaasync.tools.interop;

import io.rdmaasync.Device;
import io.rdmaasync.Endpoint;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.RdmaException;
import io.rdmaasync.Received;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.TimedWait;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.interop.PingPongExchange.Peer;
import io.rdmaasync.tools.peer.GidAdvice;
import io.rdmaasync.tools.peer.SocketListener;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayDeque;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** One end of a pingpong run. What it allocates is freed with the device. */
final class PingPong {
  /** How much is printed beside the result lines and the reason for a failure. */
  enum LogLevel {
    DEBUG,
    INFO,
    WARN,
    ERROR
  }

  private static final String SAME_SIZE = "give both ends the same -s";

  private final PingPongFlags flags;
  private final Device device;
  private final PingPongTransport transport;
  private final Console console;
  private final LogLevel level;
  private final TimedWait timedWait;
  private final Queue<CompletableFuture<? extends Received>> receives = new ArrayDeque<>();

  /** One message is under way at a time, so all receives can share this. */
  private final MemorySlice receiveBuffer;

  /** The likely causes to name after a time-out. */
  private volatile String timeoutAdvice;

  PingPong(
      PingPongFlags flags,
      Device device,
      PingPongTransport transport,
      Console console,
      LogLevel level) {
    this.flags = flags;
    this.device = device;
    this.transport = transport;
    this.console = console;
    this.level = level;
    timeoutAdvice = transport.timeoutAdvice();
    this.timedWait = new TimedWait(flags.timeout, console.stop());
    this.receiveBuffer = device.allocate(transport.capacity());
  }

  void run(InetSocketAddress address) throws IOException {
    while (receives.size() < flags.receiveDepth) {
      receives.add(transport.recv(receiveBuffer));
    }
    Peer peer = exchangeAddresses(address);
    int size = transport.size(peer.isGo());
    debug("The peer speaks as the " + (peer.isGo() ? "Go port" : "C tool") + " does");
    MemorySlice sendBuffer = device.allocate(size);
    var payload = new PingPongPayload(sendBuffer.segment());

    long start = System.nanoTime();
    try {
      if (flags.isClient()) {
        ping(sendBuffer, payload);
      } else {
        pong(receiveBuffer.slice(0, size), payload, peer.isGo());
      }
    } catch (CompletionException e) {
      if (e.getCause() instanceof RdmaException cause
          && cause.kind() == RdmaException.Kind.RECEIVE_TOO_SMALL) {
        throw ToolException.failed("a message did not fit its receive; " + SAME_SIZE);
      }
      throw e;
    }
    printResult(size, System.nanoTime() - start);
  }

  private void ping(MemorySlice sendBuffer, PingPongPayload payload) {
    MemorySlice reply = receiveBuffer.slice(0, sendBuffer.length());
    for (int round = 0; round < flags.iterations; round++) {
      if (flags.check) {
        payload.fill(round);
      }
      send(sendBuffer, round);
      receive(reply, round);
      if (flags.check) {
        payload.checkReply(reply.segment(), round);
      }
    }
  }

  private void pong(MemorySlice message, PingPongPayload payload, boolean peerIsGo) {
    for (int round = 0; round < flags.iterations; round++) {
      receive(message, round);
      if (flags.check) {
        payload.checkRequest(message.segment(), round, peerIsGo);
      }
      send(message, round);
    }
  }

  private void send(MemorySlice message, int round) {
    // The used receive is replaced after the send, so that posting it overlaps with the transfer.
    // If none is left, the answer could arrive first, so then it is replaced before.
    if (receives.isEmpty()) {
      receives.add(transport.recv(receiveBuffer));
    }
    var sent = transport.send(message);
    if (receives.size() < flags.receiveDepth) {
      receives.add(transport.recv(receiveBuffer));
    }
    timedWait.await(sent, () -> "the peer to take " + describe(round) + "; " + timeoutAdvice);
  }

  private void receive(MemorySlice message, int round) {
    Received received =
        timedWait.await(receives.remove(), () -> describe(round) + "; " + timeoutAdvice);
    if (received.length() != message.length()) {
      throw ToolException.failed(
          "the peer sent %s bytes instead of %s; %s"
              .formatted(received.length(), message.length(), SAME_SIZE));
    }
    if (level == LogLevel.DEBUG) {
      debug("Received " + describe(round));
    }
  }

  private String describe(int round) {
    return "message " + (round + 1) + " of " + flags.iterations;
  }

  private Peer exchangeAddresses(InetSocketAddress address) throws IOException {
    try (Socket socket = flags.isClient() ? dial(address) : accept(address)) {
      socket.setTcpNoDelay(true);
      var exchange = new PingPongExchange(socket, timedWait);
      InetAddress local = exchange.localAddress();
      Peer peer =
          console
              .stop()
              .await(
                  Tasks.start(
                      "exchange",
                      () ->
                          flags.isClient()
                              ? exchange.call(transport.endpoint(local))
                              : exchange.answer(client -> answer(client, local))));
      if (flags.isClient()) {
        connect(transport.endpoint(local), peer.endpoint());
      }
      printAddress("local address: ", transport.endpoint(local), transport.localSeparator());
      printAddress("remote address:", peer.endpoint(), ',');
      return peer;
    }
  }

  private Endpoint answer(Endpoint client, InetAddress local) {
    Endpoint own = transport.endpoint(local, client);
    connect(own, client);
    return own;
  }

  private void connect(Endpoint own, Endpoint peer) {
    // This is only a warning, because RoCE v1 can carry packets between the two kinds of GID.
    GidAdvice.mismatch(device.info(), own.gid(), peer.gid(), "-g")
        .ifPresent(
            advice -> {
              console.note("warning: " + advice);
              timeoutAdvice = advice;
            });
    timedWait.await(transport.connect(peer), () -> "a route to " + peer);
  }

  private Socket dial(InetSocketAddress server) throws IOException {
    var socket = new Socket();
    try {
      socket.connect(server, Math.clamp(flags.timeout.toMillis(), 1, Integer.MAX_VALUE));
      return socket;
    } catch (IOException e) {
      socket.close();
      throw ToolException.failed(
          "cannot connect to %s (%s); start the server first"
              .formatted(TextFormat.address(server), e.getMessage()));
    }
  }

  private Socket accept(InetSocketAddress address) throws IOException {
    try (var listener = new SocketListener(address, console)) {
      return listener.accept();
    }
  }

  private void printAddress(String label, Endpoint end, char separator) {
    if (level == LogLevel.DEBUG || level == LogLevel.INFO) {
      console
          .out()
          .printf(
              Locale.ROOT,
              "  %s LID 0x%04x, QPN 0x%06x, PSN 0x%06x%c GID %s%n",
              label,
              end.lid(),
              end.queuePairNumber(),
              end.packetSequenceNumber(),
              separator,
              end.gid());
    }
  }

  private void printResult(int size, long nanos) {
    long bytes = 2L * size * flags.iterations;
    double seconds = nanos / 1e9;
    double micros = nanos / 1e3;
    console
        .out()
        .printf(
            Locale.ROOT,
            "%d bytes in %.2f seconds = %.2f Mbit/sec%n",
            bytes,
            seconds,
            bytes * 8.0 / micros);
    console
        .out()
        .printf(
            Locale.ROOT,
            "%d iters in %.2f seconds = %.2f usec/iter%n",
            flags.iterations,
            seconds,
            micros / flags.iterations);
  }

  private void debug(String text) {
    if (level == LogLevel.DEBUG) {
      console.note(text);
    }
  }
}
