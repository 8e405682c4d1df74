package io.rdmaasync.tools.peer;

import io.rdmaasync.Device;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Launcher;
import io.rdmaasync.tools.cli.TextFormat;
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
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * One end of a run, from the first control message to the last.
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
  private static final Duration HELLO_TIMEOUT = Duration.ofSeconds(60);
  private static final Duration PEER_FAILURE_TIMEOUT = Duration.ofSeconds(5);

  /** These failures may only be the result of one at the peer, whose message then says more. */
  private static final Set<RdmaException.Kind> SECONDARY_FAILURES =
      EnumSet.of(
          RdmaException.Kind.PEER_LOST,
          RdmaException.Kind.PEER_CLOSED,
          RdmaException.Kind.BROKEN,
          RdmaException.Kind.CLOSED);

  /** What a command does at either end. */
  public interface Body {
    /** Runs one end. If it throws, the peers fail too, with the same message. */
    void run(Session session) throws Exception;
  }

  /** Returns the only peer. */
  public Peer peer() {
    return peers.getFirst();
  }

  /**
   * Returns the flags of all the ends merged, or refuses conflicting ones by name. Each client
   * sends its flags; the server merges them with its own and sends the result back. Check that
   * result as you would your own flags, since part of it comes from a peer.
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
   * times. So a loop that exchanges messages must use {@link #agreeToStop}, or the ends would leave
   * it in different rounds.
   */
  public boolean stopRequested() {
    boolean requested = console.stop().requested();
    for (int i = 0; i < peers.size() && !requested; i++) {
      requested = peers.get(i).stopRequest().isDone();
    }
    return requested;
  }

  /**
   * Waits for the other ends, and returns the same answer to all: whether any was asked to stop.
   */
  public boolean agreeToStop() {
    return anyEnd("stop", stopRequested());
  }

  /**
   * Waits for the other ends, and returns whether any wants to go on. It throws if any was asked to
   * stop.
   */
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
    return ConnectionFields.where(report.context());
  }

  /** Returns whether all the peers are known to run on this machine, and so to share its memory. */
  public boolean sharesMachine() {
    return oneProcess
        || peers.stream()
            .map(peer -> peer.connection().peerAddress().map(InetSocketAddress::getAddress))
            .allMatch(address -> address.filter(InetAddress::isLoopbackAddress).isPresent());
  }

  void run(Body body) {
    var over = new CompletableFuture<Boolean>();
    Thread.ofPlatform().daemon().name("stop relay").start(() -> forwardStop(over));
    try {
      ConnectionFields.describe(peers.stream().map(Peer::connection).toList(), report);
      if (peers.size() > 1) {
        var requests = peers.stream().map(Peer::stopRequest).toArray(CompletableFuture<?>[]::new);
        var _ = CompletableFuture.anyOf(requests).thenRun(() -> peers.forEach(Peer::askToStop));
      }
      exchangeHellos();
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

  private void exchangeHellos() {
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
          server ? peer.receive("hello", HELLO_TIMEOUT) : peer.receive("hello", console.stop());
      String version = TextFormat.oneLine(TextFormat.clip(reply.text("version"), 64));
      if (!version.equals(Launcher.version())) {
        throw ToolException.usage(
            "%s runs version %s, and this end %s; upgrade both ends to the same version"
                .formatted(peer.name(), version, Launcher.version()));
      }
      String command = TextFormat.clip(reply.text("command"), 40);
      if (!command.equals(report.command())) {
        throw ToolException.usage(peer.name() + " runs " + command + ", not " + report.command());
      }
      replies.add(reply);
    }
    if (!oneProcess) {
      var hosts =
          replies.stream()
              .map(reply -> TextFormat.oneLine(TextFormat.clip(reply.text("host"), 64)));
      report
          .origin()
          .put("peer_host", ConnectionFields.list(hosts))
          .put("peer_version", Launcher.version());
    }
  }

  /**
   * Passes a stop on to the peers, and fails the run if it has not ended in half the grace period.
   */
  private void forwardStop(CompletableFuture<Boolean> over) {
    if (console.stop().awaitQuietly(over)) {
      return;
    }
    peers.forEach(Peer::askToStop);
    long timeout = console.stop().grace().toNanos() / 2;
    if (!over.copy().completeOnTimeout(false, timeout, TimeUnit.NANOSECONDS).join()) {
      peers.forEach(peer -> peer.fail(ToolException.interrupted()));
    }
  }

  /**
   * Returns the failure to report. A peer's own explanation is preferred to a broken queue pair.
   */
  private ToolException explain(Throwable thrown) {
    ToolException failure = ToolException.from(thrown);
    if (!(failure.getCause() instanceof RdmaException cause
        && SECONDARY_FAILURES.contains(cause.kind()))) {
      return failure;
    }
    for (Duration timeout : List.of(Duration.ZERO, PEER_FAILURE_TIMEOUT.dividedBy(peers.size()))) {
      for (Peer peer : peers) {
        var reported = peer.failure(timeout);
        if (reported.isPresent()) {
          return reported.get();
        }
      }
    }
    return failure;
  }
}
