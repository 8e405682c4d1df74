package io.rdmaasync.tools.interop;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.HostAndPort;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.peer.DeviceFlags;
import io.rdmaasync.tools.peer.StartFlags;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The flags that the stock pingpong tools have in common, and two of our own. */
final class PingPongFlags {
  @Parameters(
      arity = "0..1",
      paramLabel = "HOST",
      description = "Run the client of this server. Default: run the server.")
  @Nullable String host;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(
      names = {"-p", "--port"},
      paramLabel = "PORT",
      converter = CNumber.class,
      description = "Use this TCP port for the server (0 takes a free one). Default: 18515.")
  private @Nullable Integer port;

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = {"-d", "--ib-dev", "--device"},
      paramLabel = "NAME",
      description = "Use this device; soft is the software device. Default: the best active port.")
  private @Nullable String device;

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = {"-i", "--ib-port"},
      paramLabel = "N",
      converter = CNumber.class,
      description = "Use this port of the device, counted from 1.")
  private @Nullable Integer devicePort;

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = {"-g", "--gid-idx", "--gid-index"},
      paramLabel = "N",
      converter = CNumber.class,
      description =
          "Send from this entry of the port's GID table. Default, or -1: the one that suits the connection.")
  private int gidIndex = -1;

  @Option(
      names = {"-n", "--iters"},
      paramLabel = "N",
      converter = CNumber.class,
      description = "Stop after this many round trips. Give both ends the same. Default: 1000.")
  int iterations = 1000;

  @Option(
      names = {"-r", "--rx-depth"},
      paramLabel = "N",
      converter = CNumber.class,
      description = "Keep this many receives posted. Default: 500.")
  int receiveDepth = 500;

  @FlagGroup(FlagGroup.Kind.DEVICE)
  @Option(
      names = {"-l", "--sl"},
      paramLabel = "N",
      converter = CNumber.class,
      description = "Send with this service level, from 0 to 15. Default: 0.")
  private int serviceLevel;

  @Option(
      names = {"-e", "--events"},
      description =
          "Sleep until each completion. Default: poll for as long as completions keep coming.")
  private boolean events;

  @Option(
      names = {"-c", "--chk"},
      description = "Check every byte of every message, and fail if one is wrong.")
  boolean check;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(
      names = "--bind",
      paramLabel = "ADDRESS",
      description = "Server: listen on this address only. Default: all addresses.")
  private @Nullable String bind;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "Give up on a peer that is silent for this long. Default: 10.")
  Duration timeout = Duration.ofSeconds(10);

  boolean isClient() {
    return host != null;
  }

  /** Returns what a client calls, or where a server listens. */
  InetSocketAddress address() {
    Usage.require(host == null || bind == null, "--bind is for the server, which takes no HOST");
    HostAndPort at =
        host != null
            ? HostAndPort.parse("HOST", host)
            : HostAndPort.parseListening("--bind", bind != null ? bind : "*");
    return resolve(at, port, StartFlags.DEFAULT_PORT, isClient());
  }

  /** Looks an address up, with its own port, or else that of {@code -p}, or else the default. */
  static InetSocketAddress resolve(
      HostAndPort at, @Nullable Integer port, int defaultPort, boolean client) {
    int number =
        at.portOr(port == null ? OptionalInt.empty() : OptionalInt.of(port)).orElse(defaultPort);
    var address = at.resolve(Usage.range("-p", number, client ? 1 : 0, 65535));
    if (address.isUnresolved()) {
      throw ToolException.failed("'" + at.host() + "' is not an address or a known host name");
    }
    return address;
  }

  QueuePairOptions queuePair() {
    Usage.range("-n", iterations, 1, Integer.MAX_VALUE);
    return QueuePairOptions.defaults()
        .withSendDepth(1)
        .withReceiveDepth(Usage.range("-r", receiveDepth, 1, 1 << 20))
        .withServiceLevel(Usage.range("-l", serviceLevel, 0, 15));
  }

  DeviceOptions deviceOptions() {
    var options = DeviceOptions.defaults();
    if (device != null) {
      options = options.withName(device);
    }
    if (devicePort != null) {
      options = options.withPort(Usage.range("-i", devicePort, 1, 255));
    }
    if (gidIndex != -1) {
      options = options.withGidIndex(Usage.range("-g", gidIndex, 0, 255));
    }
    return events
        ? options.withPoller(PollerOptions.defaults().withIdle(PollerOptions.Idle.SLEEP))
        : options;
  }

  Device openDevice(Console console) {
    Device opened = DeviceFlags.open(deviceOptions(), false, console);
    if (opened.info().isIwarp()) {
      opened.close();
      throw ToolException.failed("iWARP connects only through rdma_cm; use rping instead");
    }
    return opened;
  }
}
