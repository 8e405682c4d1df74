package io.rdmaasync.tools.interop;

import io.rdmaasync.Endpoint;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.Received;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code rc_pingpong}, a peer for {@code ibv_rc_pingpong}. */
@Command(
    name = "rc_pingpong",
    header = "Exchange messages over a reliable connection with ibv_rc_pingpong, or itself.",
    footer = {
      "",
      "Examples:",
      "  rdma-async rc_pingpong           a server for: ibv_rc_pingpong -g 1 node1",
      "  rdma-async rc_pingpong -c node1  a client of:  ibv_rc_pingpong -g 1"
    })
public final class RcPingPong implements Tool {
  @Mixin private PingPongFlags flags = new PingPongFlags();

  @Option(
      names = {"-s", "--size"},
      paramLabel = "BYTES",
      converter = CNumber.class,
      description = "Send messages of this size. Give both ends the same. Default: 4096.")
  private int size = 4096;

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = {"-m", "--mtu"},
      paramLabel = "BYTES",
      converter = CNumber.class,
      description = "Use this MTU. Give both ends the same. Default: 1024.")
  private int mtu = 1024;

  @Override
  public void run(Console console) throws IOException {
    Usage.range("-s", size, 1, 1 << 30);
    Usage.require(
        List.of(256, 512, 1024, 2048, 4096).contains(mtu),
        "-m must be 256, 512, 1024, 2048 or 4096, but is " + mtu);
    var options = flags.queuePair().withMtu(mtu);
    var address = flags.address();
    try (var device = flags.openDevice(console)) {
      int portMtu = device.info().activeMtu();
      if (mtu > portMtu) {
        throw ToolException.failed(
            "the port's MTU is below " + mtu + "; give both ends -m " + portMtu);
      }
      var transport = new Transport(device.createQueuePair(options), size);
      new PingPong(flags, device, transport, console, PingPong.LogLevel.INFO).run(address);
    }
  }

  private record Transport(QueuePair qp, int capacity) implements PingPongTransport {
    @Override
    public Endpoint endpoint(InetAddress localAddress) {
      return qp.endpoint(localAddress);
    }

    @Override
    public Endpoint endpoint(InetAddress localAddress, Endpoint peer) {
      return qp.endpoint(localAddress, peer);
    }

    @Override
    public CompletableFuture<?> connect(Endpoint peer) {
      return qp.connect(peer);
    }

    @Override
    public CompletableFuture<Void> send(LocalMemory message) {
      return qp.send(message);
    }

    @Override
    public CompletableFuture<Received> recv(LocalMemory buffer) {
      return qp.recv(buffer);
    }

    @Override
    public int size(boolean peerIsGo) {
      return capacity;
    }

    @Override
    public char localSeparator() {
      return ',';
    }

    @Override
    public String timeoutAdvice() {
      return "the peer is gone or unreachable, or has another -n or -m";
    }
  }
}
