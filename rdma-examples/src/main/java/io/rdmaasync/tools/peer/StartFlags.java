package io.rdmaasync.tools.peer;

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
public final class StartFlags {
  /**
   * The port of perftest and the pingpongs, which a test network's firewall is likely to let by.
   */
  public static final int DEFAULT_PORT = 18515;

  @Parameters(
      arity = "0..2",
      paramLabel = "[[HOST] PORT]",
      hideParamSyntax = true,
      description =
          "HOST, HOST:PORT or HOST PORT starts the client, and PORT alone the server (0 takes a free port). With nothing, both ends run in this process, on loopback.")
  private List<String> words = new ArrayList<>();

  @Option(
      names = "--server",
      description = "Be the server, on the default port: 18515, or rperf's 9999.")
  private boolean server;

  @Option(
      names = {"-p", "--port"},
      paramLabel = "PORT",
      description = "The server's port. Without HOST, this end is the server.")
  private @Nullable Integer port;

  @Option(
      names = "--bind",
      paramLabel = "ADDRESS",
      description = "Listen on this address only. A server's default is all addresses.")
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

  /** Plays the server, on this port unless the command line names one. */
  public ConnectionPlan serverPlan(int defaultPort) {
    refuseWait();
    int number = Usage.range("PORT", namedPort().orElse(defaultPort), 0, 65535);
    return new ConnectionPlan(Role.SERVER, listeningAddress(number), Duration.ZERO);
  }

  /** Plays the client of a host, with this port and this {@code --wait} unless others are named. */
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
