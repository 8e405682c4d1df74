package io.rdmaasync.tools.examples;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Durations;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.peer.ClientConnector;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.DeviceFlags;
import io.rdmaasync.tools.peer.SessionRunner;
import io.rdmaasync.tools.peer.StartFlags;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The command line around {@link HelloWorld}. */
@Command(
    name = "helloworld",
    header = "Show each operation once: send, receive, read, write and the atomics.",
    footer = {
      "",
      "Examples:",
      "  rdma-async helloworld                      both ends in this process",
      "  rdma-async helloworld 9000                 the server, for one client",
      "  rdma-async helloworld node1 9000           the client",
      "  rdma-async helloworld --rdmapp node1 9000  a client of rdmapp's C++ helloworld"
    })
public final class HelloWorldCommand implements Tool {

  @Mixin private StartFlags start = new StartFlags();
  @Mixin private DeviceFlags deviceFlags = new DeviceFlags();

  @FlagGroup(FlagGroup.Kind.OTHER_PROGRAMS)
  @Option(names = "--rdmapp", description = "Talk to rdmapp's helloworld, in either role.")
  private boolean rdmapp;

  @FlagGroup(FlagGroup.Kind.CONNECTION)
  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "Give up if the ten steps take longer than this. Default: 30.")
  private Duration timeout = Duration.ofSeconds(30);

  @Override
  public void run(Console console) {
    ConnectionPlan plan =
        start
            .plan()
            .withProtocol(
                rdmapp ? Protocol.RDMAPP : Protocol.AUTO,
                rdmapp
                    ? "If the peer is not rdmapp's helloworld, leave out --rdmapp"
                    : "If the peer is rdmapp's helloworld, add --rdmapp");
    Usage.require(timeout.isPositive(), "--timeout must be more than 0");
    var options = ConnectionOptions.defaults().withProtocol(plan.protocol());
    var tour = new HelloWorld(rdmapp, timeout);
    try (var device = deviceFlags.open(plan, console)) {
      if (device.info().isIwarp()) {
        throw ToolException.failed("iWARP has no immediate data or atomics; try echo instead");
      }
      if (plan.role() == ConnectionPlan.Role.CLIENT) {
        var qp = ClientConnector.connect(device, plan, options, console);
        finish(console, List.of(startEnd(tour::client, qp, console, "")));
        return;
      }
      try (var acceptor = Acceptor.bind(device, plan.address(), options)) {
        if (plan.role() == ConnectionPlan.Role.SERVER) {
          SessionRunner.announce(console, plan, acceptor.localAddress());
          var qp = console.stop().await(acceptor.accept());
          finish(console, List.of(startEnd(tour::server, qp, console, "")));
        } else {
          var qp =
              ClientConnector.connect(
                  device, plan.clientOf(acceptor.localAddress()), options, console);
          var client = startEnd(tour::client, qp, console, "client: ");
          var server = startEnd(tour::server, acceptor.accept().join(), console, "server: ");
          finish(console, List.of(client, server));
        }
      }
    }
  }

  /** Runs one end on a virtual thread, where {@code join()} blocks no platform thread. */
  private static CompletableFuture<Boolean> startEnd(
      BiConsumer<QueuePair, Consumer<String>> end, QueuePair qp, Console console, String label) {
    return Tasks.start(
        Thread.ofVirtual(),
        () -> {
          end.accept(qp, line -> console.out().println(label + line));
          return true;
        });
  }

  /**
   * Waits for the ends, up to the time-out. One that is still waiting fails when the device closes.
   */
  private void finish(Console console, List<CompletableFuture<Boolean>> ends) {
    var inTime =
        Tasks.all(ends)
            .thenApply(_ -> true)
            .completeOnTimeout(false, timeout.toNanos(), TimeUnit.NANOSECONDS);
    if (!console.stop().await(inTime)) {
      throw ToolException.failed(
          "the peer did not finish within " + Durations.format(timeout) + "; see its output");
    }
  }
}
