package io.rdmaasync.tools.interop;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.DatagramQueuePair;
import io.rdmaasync.Endpoint;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import java.io.IOException;
import java.net.InetAddress;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code ud_pingpong}, a peer for {@code ibv_ud_pingpong} and its Go port, go-rocev2-ud-pingpong.
 */
@Command(
    name = "ud_pingpong",
    header = "Exchange datagrams with ibv_ud_pingpong, its version in Go, or itself.",
    footer = {
      "",
      "Examples:",
      "  rdma-async ud_pingpong           a server for: ibv_ud_pingpong -g 1 node1",
      "  rdma-async ud_pingpong -c node1  a client of:  ibv_ud_pingpong -g 1"
    })
public final class UdPingPong implements Tool {
  private static final int QKEY = 0x11111111;
  private static final int C_SIZE = 1024;
  private static final int GO_SIZE = 4096;

  @Mixin private PingPongFlags flags = new PingPongFlags();

  @Option(
      names = {"-s", "--size"},
      paramLabel = "BYTES",
      converter = CNumber.class,
      description =
          "Send datagrams of this size, up to the port's MTU. Give both ends the same. Default: 1024, or with a Go peer 4096 where that fits.")
  private @Nullable Integer size;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(
      names = {"-servername", "--servername"},
      paramLabel = "HOST",
      description = "Run the client of this server, as the Go version's flag does.")
  private @Nullable String serverName;

  @FlagGroup(FlagGroup.Kind.OUTPUT)
  @Option(
      names = {"-loglevel", "--loglevel"},
      paramLabel = "LEVEL",
      description =
          "Note each message with debug, or leave out the addresses with warn or error. Default: info.")
  private PingPong.LogLevel level = PingPong.LogLevel.INFO;

  @Override
  public void run(Console console) throws IOException {
    if (flags.host == null && serverName != null && !serverName.isEmpty()) {
      flags.host = serverName;
    }
    int bytes = size == null ? C_SIZE : Usage.range("-s", size, 1, Integer.MAX_VALUE);
    var options = flags.queuePair();
    var address = flags.address();
    try (var device = flags.openDevice(console)) {
      var qp = device.createDatagramQueuePair(QKEY, options);
      if (bytes > qp.mtu()) {
        throw ToolException.failed(
            "Requested size larger than port MTU (" + qp.mtu() + "); give both ends a smaller -s");
      }
      int goBytes = size == null && GO_SIZE <= qp.mtu() ? GO_SIZE : bytes;
      new PingPong(flags, device, new Transport(qp, bytes, goBytes), console, level).run(address);
    }
  }

  private static final class Transport implements PingPongTransport {
    private final DatagramQueuePair qp;
    private final int size;
    private final int goSize;
    private volatile DatagramQueuePair.@Nullable AddressHandle peer;

    Transport(DatagramQueuePair qp, int size, int goSize) {
      this.qp = qp;
      this.size = size;
      this.goSize = goSize;
    }

    @Override
    public Endpoint endpoint(InetAddress localAddress) {
      return qp.endpoint(localAddress);
    }

    @Override
    public Endpoint endpoint(InetAddress localAddress, Endpoint peer) {
      return qp.endpoint(localAddress, peer);
    }

    @Override
    public CompletableFuture<?> connect(Endpoint endpoint) {
      return qp.createAddressHandle(endpoint).thenAccept(handle -> peer = handle);
    }

    @Override
    public CompletableFuture<Void> send(LocalMemory message) {
      return qp.send(message, requireNonNull(peer));
    }

    @Override
    public CompletableFuture<DatagramQueuePair.Datagram> recv(LocalMemory buffer) {
      return qp.recv(buffer);
    }

    /** Makes room for any datagram, so that one of the wrong size can be reported with its size. */
    @Override
    public int capacity() {
      return qp.mtu();
    }

    @Override
    public int size(boolean peerIsGo) {
      return peerIsGo ? goSize : size;
    }

    @Override
    public char localSeparator() {
      return ':';
    }

    @Override
    public String timeoutAdvice() {
      return "a datagram was lost, or the peer is gone or has another -n or -s";
    }
  }
}
