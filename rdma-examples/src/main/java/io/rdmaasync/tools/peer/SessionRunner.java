package io.rdmaasync.tools.peer;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Report;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Connects the ends of a command as the {@link ConnectionPlan} says, and runs a {@link Session}.
 */
public final class SessionRunner {
  private final Device device;
  private final ConnectionPlan plan;
  private final ConnectionOptions control;
  private final ConnectionTag tag;
  private final Session.Body body;

  private SessionRunner(
      Device device, ConnectionPlan plan, QueuePairOptions path, Session.Body body) {
    this.device = device;
    this.plan = plan;
    this.body = body;
    tag = plan.role() == ConnectionPlan.Role.BOTH ? ConnectionTag.secret() : ConnectionTag.CONTROL;
    var channel = ChannelOptions.defaults().withMaxMessageBytes(Peer.MAX_MESSAGE_BYTES);
    // On iWARP the default is rdma_cm already, and only the default makes sends wait for receives.
    boolean isImplied = device.info().isIwarp() && plan.protocol() == Protocol.RDMA_CM;
    control =
        ConnectionOptions.defaults()
            .withProtocol(isImplied ? Protocol.AUTO : plan.protocol())
            .withQueuePair(path.withMessageChannel(channel));
  }

  /**
   * Runs the body for this process's end, on the calling thread. In a one-process run, the server's
   * end gets a platform thread of its own.
   *
   * @param path the control connection's MTU, traffic class and service level
   */
  public static void run(
      Console console,
      Report report,
      Device device,
      ConnectionPlan plan,
      QueuePairOptions path,
      Session.Body body) {
    ConnectionFields.describe(plan.role(), device.info(), report);
    var sessions = new SessionRunner(device, plan, path, body);
    switch (plan.role()) {
      case CLIENT -> sessions.runClient(plan, console, report);
      case SERVER -> sessions.runServer(console, report);
      case BOTH -> sessions.runBothEnds(console, report);
    }
  }

  /** Says where a server listens, in the line that scripts and tests wait for. */
  public static void announce(Console console, InetSocketAddress address) {
    boolean everywhere = address.getAddress().isAnyLocalAddress();
    console.note(
        "Listening on " + (everywhere ? "*:" + address.getPort() : TextFormat.address(address)));
  }

  /**
   * Says where a server listens, and adds the plan's advice to the library's warning about a client
   * of another protocol.
   */
  public static void announce(Console console, ConnectionPlan plan, InetSocketAddress address) {
    console.warnings().adviseOnWrongProtocol(plan.protocolAdvice());
    announce(console, address);
  }

  private boolean oneProcess() {
    return plan.role() == ConnectionPlan.Role.BOTH;
  }

  private void runClient(ConnectionPlan target, Console console, Report report) {
    var options = control.withUserData(tag.toBytes());
    QueuePair queuePair = ClientConnector.connect(device, target, options, console);
    // A name may have several addresses, and all queue pairs must reach the same server.
    var address = queuePair.connection().peerAddress().orElse(target.address());
    var server =
        new Peer(
            queuePair,
            new ClientConnector(device, address, control.protocol()),
            name("server", queuePair));
    new Session(false, oneProcess(), device, List.of(server), console, report).run(body);
  }

  private void runServer(Console console, Report report) {
    try (var listener = new ServerAcceptor(device, plan.address(), control, tag)) {
      announce(console, plan, listener.address());
      if (plan.forever()) {
        serveForever(listener, console, report);
      } else {
        serveOnce(listener, console, report);
      }
    }
  }

  private void serveOnce(ServerAcceptor listener, Console console, Report report) {
    List<Peer> clients = awaitClients(listener, console);
    listener.takeNoMoreClients();
    new Session(true, oneProcess(), device, clients, console, report).run(body);
  }

  /**
   * Serves one run after another, and reports each that fails. It returns normally after a stop.
   */
  private void serveForever(ServerAcceptor listener, Console console, Report report) {
    Fields context = new Fields().putAll(report.context());
    while (!console.stop().requested()) {
      report.context().clear().putAll(context);
      report.origin().clear();
      report.sweep(false);
      List<Peer> clients;
      try {
        clients = awaitClients(listener, console);
      } catch (ToolException stopped) {
        return;
      }
      try {
        new Session(true, false, device, clients, console, report).run(body);
      } catch (ToolException failure) {
        console.note(report.command() + ": " + failure.getMessage());
        report.publish(failure);
      }
      report.publish();
    }
  }

  /** Waits for the plan's number of clients. One that leaves meanwhile gives up its place. */
  private List<Peer> awaitClients(ServerAcceptor listener, Console console) {
    var clients = new ArrayList<Peer>();
    while (clients.size() < plan.clients()) {
      QueuePair queuePair = console.stop().await(listener.nextClient());
      for (Peer gone : clients.stream().filter(Peer::hasFailed).toList()) {
        clients.remove(gone);
        gone.close();
      }
      clients.add(new Peer(queuePair, listener, name("client", queuePair)));
      if (plan.clients() > 1) {
        console.note(clients.size() + " of " + plan.clients() + " clients have connected");
      }
    }
    return clients;
  }

  private void runBothEnds(Console console, Report report) {
    Report serverReport = report.discarding();
    CompletableFuture<Boolean> server;
    ToolException failure = null;
    try (var listener = new ServerAcceptor(device, privateAddress(console), control, tag)) {
      server =
          Tasks.start(
              "server",
              () -> {
                serveOnce(listener, console.silent(), serverReport);
                return true;
              });
      try {
        runClient(plan.clientOf(listener.address()), console, report);
      } catch (RuntimeException e) {
        failure = ToolException.from(e);
      }
    }
    server.exceptionally(_ -> false).join();
    if (failure != null) {
      throw failure;
    }
  }

  /**
   * Returns where a one-process run listens. That is loopback, except with rdma_cm, which needs an
   * address of the device.
   */
  private InetSocketAddress privateAddress(Console console) {
    boolean iwarp = device.info().isIwarp();
    if (!(iwarp || plan.protocol() == Protocol.RDMA_CM)
        || !plan.address().getAddress().isLoopbackAddress()) {
      return plan.address();
    }
    InetAddress own = LocalConnection.addressOf(device.info());
    console.note(
        (iwarp ? "iWARP" : "rdma_cm")
            + " has no loopback, so the two ends meet on "
            + own.getHostAddress());
    return new InetSocketAddress(own, 0);
  }

  private String name(String role, QueuePair queuePair) {
    var address = queuePair.connection().peerAddress().filter(_ -> !oneProcess());
    return "the " + role + address.map(at -> " at " + TextFormat.address(at)).orElse("");
  }
}
