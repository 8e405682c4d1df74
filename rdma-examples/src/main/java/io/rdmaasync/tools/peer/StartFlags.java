package io.rdmaasync.tools.peer;

import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.HostAndPort;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.peer.ConnectionPlan.Role;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The three ways to start: as the server, as the client of a {@code HOST}, or as both ends. */
@FlagGroup(FlagGroup.Kind.CONNECTION)
public final class StartFlags {
  /**
   * This is also the port of perftest and the pingpong tools, so a firewall is likely to allow it.
   */
  public static final int DEFAULT_PORT = 18515;

  @Parameters(
      arity = "0..2",
      paramLabel = "[[HOST] PORT]",
      hideParamSyntax = true,
      description =
          "Run the client with HOST, HOST:PORT or HOST PORT, and the server with PORT alone (0 takes a free port). Default: both ends in this process.")
  private List<String> words = new ArrayList<>();

  @Option(
      names = "--server",
      description = "Run the server, on the default port: 18515, or 9999 for rperf.")
  private boolean server;

  @Option(
      names = {"-p", "--port"},
      paramLabel = "PORT",
      description = "Use this port for the server. Without HOST, run the server.")
  private @Nullable Integer port;

  @Option(
      names = "--bind",
      paramLabel = "ADDRESS",
      description = "Server: listen on this address only. Default: all addresses.")
  private @Nullable String bind;

  @Option(
      names = "--wait",
      paramLabel = "SECONDS",
      description = "Client: keep trying for this long while there is no server.")
  private @Nullable Duration retryTime;

  /** Returns the plan for one run with one client. */
  public ConnectionPlan plan() {
    return plan(DEFAULT_PORT);
  }

  /** Returns the plan for a command with a default port of its own. */
  public ConnectionPlan plan(int defaultPort) {
    Optional<HostAndPort> host = host();
    if (host.isPresent()) {
      return clientPlan(host.get(), defaultPort, Duration.ZERO);
    }
    if (namesRole()) {
      return serverPlan(defaultPort);
    }
    refuseWait();
    var address =
        bind == null
            ? new InetSocketAddress(InetAddress.getLoopbackAddress(), 0)
            : listeningAddress(0);
    return new ConnectionPlan(Role.BOTH, address, Duration.ZERO);
  }

  /** Returns whether the command line asks for the server or the client, and not for both. */
  public boolean namesRole() {
    return !words.isEmpty() || server || namedPort().isPresent();
  }

  /** Returns the port that the command line names, in any of its places. */
  public OptionalInt namedPort() {
    OptionalInt named = port == null ? OptionalInt.empty() : OptionalInt.of(port);
    if (words.size() == 2 || (words.size() == 1 && isNumber(words.getFirst()))) {
      String text = words.getLast();
      Usage.require(
          text.matches("\\d{1,9}"),
          "'" + text + "' is not a port; a server takes PORT, and a client HOST PORT");
      named = new HostAndPort("", OptionalInt.of(Integer.parseInt(text))).portOr(named);
    }
    Optional<HostAndPort> address = host().or(this::bound);
    return address.isPresent() ? address.get().portOr(named) : named;
  }

  /** Returns a server's plan, with this port unless the command line names one. */
  public ConnectionPlan serverPlan(int defaultPort) {
    refuseWait();
    int number = Usage.range("PORT", namedPort().orElse(defaultPort), 0, 65535);
    return new ConnectionPlan(Role.SERVER, listeningAddress(number), Duration.ZERO);
  }

  /** Returns a client's plan, with these defaults for the port and for {@code --wait}. */
  public ConnectionPlan clientPlan(HostAndPort host, int defaultPort, Duration defaultRetryTime) {
    Usage.require(bind == null, "--bind is for the server; a client takes HOST PORT alone");
    Usage.require(
        !server, "--server takes no HOST; to listen on one address, give --bind " + host.host());
    int number = Usage.range("PORT", host.portOr(namedPort()).orElse(defaultPort), 1, 65535);
    return new ConnectionPlan(
        Role.CLIENT,
        InetSocketAddress.createUnresolved(host.host(), number),
        retryTime == null ? defaultRetryTime : retryTime);
  }

  private Optional<HostAndPort> host() {
    Usage.require(words.size() <= 2, "give PORT, HOST PORT or neither, but not " + words);
    return words.isEmpty() || (words.size() == 1 && isNumber(words.getFirst()))
        ? Optional.empty()
        : Optional.of(HostAndPort.parse("HOST", words.getFirst()));
  }

  private Optional<HostAndPort> bound() {
    return Optional.ofNullable(bind).map(text -> HostAndPort.parseListening("--bind", text));
  }

  private static boolean isNumber(String word) {
    return word.matches("-?\\d+");
  }

  private void refuseWait() {
    Usage.require(retryTime == null, "--wait is for the client, which takes HOST");
  }

  private InetSocketAddress listeningAddress(int number) {
    var address =
        bound().map(at -> at.resolve(number)).orElseGet(() -> new InetSocketAddress(number));
    Usage.require(!address.isUnresolved(), "--bind " + bind + " is not an address or a known name");
    return address;
  }
}
