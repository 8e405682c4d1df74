package io.rdmaasync.tools.peer;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.Text;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Report;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Brings the two ends of a command together, in whichever way the {@link Plan} says. */
public final class Sessions {
  private final Device device;
  private final Plan plan;
  private final ConnectionOptions control;
  private final Ticket ticket;
  private final Session.Body body;

  private Sessions(Device device, Plan plan, QueuePairOptions path, Session.Body body) {
    this.device = device;
    this.plan = plan;
    this.body = body;
    ticket = plan.role() == Plan.Role.BOTH ? Ticket.secret() : Ticket.CONTROL;
    var channel = ChannelOptions.defaults().withMaxMessageBytes(Peer.MOST_MESSAGE_BYTES);
    control =
        ConnectionOptions.defaults()
            .withProtocol(plan.protocol())
            .withQueuePair(path.withMessageChannel(channel));
  }

  /**
   * Runs the body for each end that this process plays, on a platform thread.
   *
   * @param path the control connection's MTU, traffic class and service level
   */
  public static void run(
      Console console,
      Report report,
      Device device,
      Plan plan,
      QueuePairOptions path,
      Session.Body body) {
    report.context().put("role", plan.role().toString()).putAll(Session.describe(device.info()));
    var sessions = new Sessions(device, plan, path, body);
    switch (plan.role()) {
      case CLIENT -> sessions.call(plan, console, report);
      case SERVER -> sessions.serve(console, report);
      case BOTH -> sessions.playBoth(console, report);
    }
  }

  /** Says where a server listens, in the line that scripts and tests wait for. */
  public static void announce(Console console, InetSocketAddress address) {
    boolean everywhere = address.getAddress().isAnyLocalAddress();
    console.note("Listening on " + (everywhere ? "*:" + address.getPort() : Text.address(address)));
  }

  /** Also lets the library's warning about a client of another protocol carry the plan's advice. */
  public static void announce(Console console, Plan plan, InetSocketAddress address) {
    console.warnings().adviseOnWrongProtocol(plan.otherPeers());
    announce(console, address);
  }

  private boolean oneProcess() {
    return plan.role() == Plan.Role.BOTH;
  }

  private void call(Plan target, Console console, Report report) {
    var options = control.withUserData(ticket.toBytes());
    QueuePair queuePair = Caller.connect(device, target, options, console);
    // A name may have several addresses, and all queue pairs must reach the same server.
    var address = queuePair.connection().peerAddress().orElse(target.address());
    var server =
        new Peer(
            queuePair, new Caller(device, address, plan.protocol()), name("server", queuePair));
    new Session(false, oneProcess(), device, List.of(server), console, report).run(body);
  }

  private void serve(Console console, Report report) {
    try (var listener = new Listener(device, plan.address(), control, ticket)) {
      announce(console, plan, listener.address());
      if (plan.forever()) {
        serveForever(listener, console, report);
      } else {
        serveOnce(listener, console, report);
      }
    }
  }

  private void serveOnce(Listener listener, Console console, Report report) {
    List<Peer> clients = gather(listener, console);
    listener.takeNoMoreClients();
    new Session(true, oneProcess(), device, clients, console, report).run(body);
  }

  /** A run that fails is reported, and the next one starts. Only a stop ends it, as a success. */
  private void serveForever(Listener listener, Console console, Report report) {
    Fields context = new Fields().putAll(report.context());
    while (!console.stop().requested()) {
      report.context().clear().putAll(context);
      report.origin().clear();
      report.sweep(false);
      List<Peer> clients;
      try {
        clients = gather(listener, console);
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
  private List<Peer> gather(Listener listener, Console console) {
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

  private void playBoth(Console console, Report report) {
    Report serverReport = report.discarding();
    CompletableFuture<Boolean> server;
    ToolException failure = null;
    try (var listener = new Listener(device, privateAddress(console), control, ticket)) {
      server =
          Tasks.start(
              "server",
              () -> {
                serveOnce(listener, console.silent(), serverReport);
                return true;
              });
      try {
        call(plan.clientOf(listener.address()), console, report);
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
   * Returns where a one-process run listens: with rdma_cm, which has no loopback, on the device.
   */
  private InetSocketAddress privateAddress(Console console) {
    boolean iwarp = device.info().isIwarp();
    if (!(iwarp || plan.protocol() == Protocol.RDMA_CM)
        || !plan.address().getAddress().isLoopbackAddress()) {
      return plan.address();
    }
    InetAddress own = LocalLink.addressOf(device.info());
    console.note(
        (iwarp ? "iWARP" : "rdma_cm")
            + " has no loopback, so the two ends meet on "
            + own.getHostAddress());
    return new InetSocketAddress(own, 0);
  }

  private String name(String role, QueuePair queuePair) {
    var address = queuePair.connection().peerAddress().filter(_ -> !oneProcess());
    return "the " + role + address.map(at -> " at " + Text.address(at)).orElse("");
  }
}
