package io.rdmaasync.tools.peer;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Report;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One end of a run, from the greeting to the farewell.
 *
 * @param server whether this is the end that listened
 * @param oneProcess whether the peers are in this process; then only one client prints and reports
 * @param device this end's device
 * @param peers the server, or all the clients
 * @param console where this end's progress goes
 * @param report where this end's results go
 */
public record Session(
    boolean server,
    boolean oneProcess,
    Device device,
    List<Peer> peers,
    Console console,
    Report report) {
  private static final Duration GREETING = Duration.ofSeconds(60);
  private static final Duration LAST_WORDS = Duration.ofSeconds(5);

  /** Failures that may only be the echo of one at the peer. */
  private static final Set<RdmaException.Kind> ECHOES =
      EnumSet.of(
          RdmaException.Kind.PEER_LOST,
          RdmaException.Kind.PEER_CLOSED,
          RdmaException.Kind.BROKEN,
          RdmaException.Kind.CLOSED);

  /** What a command does at either end. */
  public interface Body {
    /** Does it. Whatever it throws ends the peers too, with the same words. */
    void run(Session session) throws Exception;
  }

  /** Returns the only peer. */
  public Peer peer() {
    return peers.getFirst();
  }

  /**
   * Returns the flags that were given on any end, or refuses conflicting ones by name. Check the
   * result as you would your own flags.
   */
  public <T extends SharedFlags> T agree(T mine, Supplier<T> fresh) {
    if (!server) {
      Fields reply = peer().exchange("settings", new Fields().put("flags", mine.given()));
      return SharedFlags.parse(reply.object("flags"), fresh);
    }
    T agreed = SharedFlags.parse(mine.given(), fresh);
    for (Peer peer : peers) {
      T theirs = SharedFlags.parse(peer.receive("settings").object("flags"), fresh);
      String others = peers.size() == 1 ? "the server" : "the server or an earlier client";
      agreed = SharedFlags.merge(agreed, others, theirs, "the client", fresh);
    }
    agreed = SharedFlags.parse(agreed.completed(), fresh);
    for (Peer peer : peers) {
      peer.send("settings", new Fields().put("flags", agreed.given()));
    }
    return agreed;
  }

  /** Waits until all the peers have reached the barrier, and lets the clients go on together. */
  public void barrier(String name) {
    if (server) {
      peers.forEach(peer -> peer.receive(name));
      peers.forEach(peer -> peer.send(name, new Fields()));
    } else {
      peer().barrier(name);
    }
  }

  /**
   * Returns whether this end or a peer got Ctrl-C or SIGTERM. The ends learn that at different
   * times, so keep in step, and leave a loop only on what {@link #agreeToStop} says.
   */
  public boolean stopRequested() {
    boolean requested = console.stop().requested();
    for (int i = 0; i < peers.size() && !requested; i++) {
      requested = peers.get(i).stopWish().isDone();
    }
    return requested;
  }

  /** A barrier that tells every end alike whether any of them was asked to stop. */
  public boolean agreeToStop() {
    return anyEnd("stop", stopRequested());
  }

  /** A barrier that tells every end alike whether any wants to go on, and throws after a stop. */
  public boolean agreeToGoOn(boolean wanted) {
    if (agreeToStop()) {
      throw interruption();
    }
    return anyEnd("more", wanted);
  }

  private boolean anyEnd(String question, boolean mine) {
    if (!server) {
      return peer().exchange("go on", new Fields().put(question, mine)).flag(question);
    }
    boolean any = mine;
    for (Peer peer : peers) {
      any |= peer.receive("go on").flag(question);
    }
    for (Peer peer : peers) {
      peer.send("go on", new Fields().put(question, any));
    }
    return any;
  }

  /** Returns the failure for a run that was stopped early, here or by a peer. */
  public ToolException interruption() {
    return console.stop().requested()
        ? ToolException.interrupted()
        : new ToolException(
            ToolException.Kind.INTERRUPTED,
            "a peer was interrupted before the end of the run",
            null);
  }

  /** Names the device and the path, for people. */
  public String where() {
    return where(report.context());
  }

  /** Names the device and the path of a result, for people. */
  public static String where(Fields result) {
    String port = result.text("provider").equals("soft") ? "" : " port " + result.count("ib_port");
    return "device " + result.text("device") + port + ", path " + result.text("path");
  }

  /** Lists the device, the path and the given flags among the settings of the HTML report. */
  public static void listSettings(Report report, SharedFlags flags) {
    Fields context = report.context();
    var given = new StringJoiner(" ").setEmptyValue("none");
    flags
        .given()
        .asMap()
        .forEach((flag, value) -> given.add(value.equals("true") ? flag : flag + " " + value));
    report
        .settings()
        .put("Role", context.text("role").replace("both", "both ends in one process"))
        .put("Device", context.text("device") + " port " + context.count("ib_port"))
        .put("Path", context.text("path"))
        .put("Flags", given.toString());
  }

  /** Returns whether all the peers are known to draw on this machine's memory. */
  public boolean sharesMachine() {
    return oneProcess
        || peers.stream()
            .map(peer -> peer.connection().peerAddress().map(InetSocketAddress::getAddress))
            .allMatch(address -> address.filter(InetAddress::isLoopbackAddress).isPresent());
  }

  /** Returns the keys by which every result names its device. */
  public static Fields describe(DeviceInfo device) {
    return new Fields()
        .put("provider", device.isSoftware() ? "soft" : "verbs")
        .put("device", device.name())
        .put("ib_port", device.port());
  }

  /** Names the protocol of a device's GID, whose type counts only on InfiniBand and RoCE. */
  public static String gidType(DeviceInfo device, Supplier<DeviceInfo.GidType> type) {
    if (device.isSoftware() || device.isIwarp()) {
      return device.isSoftware() ? "software" : "iWARP";
    }
    return switch (type.get()) {
      case INFINIBAND -> "IB";
      case ROCE_V1 -> "RoCE v1";
      case ROCE_V2 -> "RoCE v2";
    };
  }

  /** Gives the later results the path of these connections, their GIDs and the peers' addresses. */
  public static void describe(List<ConnectionInfo> connections, Report report) {
    report.context().put("path", describe(connections.getFirst().path()));
    report
        .origin()
        .put("gid", list(connections.stream().map(each -> each.local().gid().toString())));
    if (!report.context().text("role").equals(Plan.Role.BOTH.toString())) {
      String addresses =
          list(
              connections.stream()
                  .flatMap(each -> each.peerAddress().stream())
                  .map(at -> at.getAddress().getHostAddress()));
      report
          .origin()
          .put("peer_host", addresses)
          .put("peer_address", addresses)
          .put("peer_gid", list(connections.stream().map(each -> each.remote().gid().toString())));
    }
  }

  private static @Nullable String list(Stream<String> values) {
    return values.distinct().reduce((a, b) -> a + ", " + b).orElse(null);
  }

  /** Returns the {@code path} of a result. */
  public static String describe(ConnectionInfo.Path path) {
    return switch (path) {
      case VERBS -> "verbs";
      case TCP -> "tcp";
      case IN_PROCESS -> "in-process";
    };
  }

  void run(Body body) {
    var over = new CompletableFuture<Boolean>();
    Thread.ofPlatform().daemon().name("stop relay").start(() -> relayStop(over));
    try {
      describe(peers.stream().map(Peer::connection).toList(), report);
      if (peers.size() > 1) {
        var wishes = peers.stream().map(Peer::stopWish).toArray(CompletableFuture<?>[]::new);
        var _ = CompletableFuture.anyOf(wishes).thenRun(() -> peers.forEach(Peer::askToStop));
      }
      greet();
      body.run(this);
      barrier("bye");
    } catch (Exception | OutOfMemoryError e) {
      ToolException failure = explain(e);
      peers.forEach(peer -> peer.abort(failure));
      throw failure;
    } finally {
      over.complete(true);
      peers.forEach(Peer::close);
    }
  }

  private void greet() {
    var hello =
        new Fields()
            .put("command", report.command())
            .put("host", report.host())
            .put("version", Launcher.version());
    var replies = new ArrayList<Fields>();
    peers.forEach(peer -> peer.send("hello", hello));
    for (Peer peer : peers) {
      // A server may be busy with other clients, or waiting for more, for any length of time.
      Fields reply =
          server ? peer.receive("hello", GREETING) : peer.receive("hello", console.stop());
      String command = Text.clip(reply.text("command"), 40);
      if (!command.equals(report.command())) {
        throw ToolException.usage(peer.name() + " runs " + command + ", not " + report.command());
      }
      replies.add(reply);
    }
    for (String key : List.of("host", "version")) {
      // The first release tells neither.
      if (!oneProcess && replies.stream().allMatch(reply -> reply.has(key))) {
        report
            .origin()
            .put(
                "peer_" + key,
                list(replies.stream().map(reply -> Text.oneLine(Text.clip(reply.text(key), 64)))));
      }
    }
  }

  /** Passes a stop on to the peers, and cuts them off if the run does not wind down in time. */
  private void relayStop(CompletableFuture<Boolean> over) {
    if (console.stop().awaitQuietly(over)) {
      return;
    }
    peers.forEach(Peer::askToStop);
    long patience = console.stop().grace().toNanos() / 2;
    if (!over.copy().completeOnTimeout(false, patience, TimeUnit.NANOSECONDS).join()) {
      peers.forEach(peer -> peer.fail(ToolException.interrupted()));
    }
  }

  /** Prefers a peer's own account to a broken queue pair. */
  private ToolException explain(Throwable thrown) {
    ToolException failure = ToolException.from(thrown);
    if (!(failure.getCause() instanceof RdmaException cause && ECHOES.contains(cause.kind()))) {
      return failure;
    }
    for (Duration patience : List.of(Duration.ZERO, LAST_WORDS.dividedBy(peers.size()))) {
      for (Peer peer : peers) {
        var account = peer.failure(patience);
        if (account.isPresent()) {
          return account.get();
        }
      }
    }
    return failure;
  }
}
