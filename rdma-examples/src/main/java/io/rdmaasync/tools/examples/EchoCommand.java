package io.rdmaasync.tools.examples;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Device;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.peer.ClientConnector;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.DeviceFlags;
import io.rdmaasync.tools.peer.SessionRunner;
import io.rdmaasync.tools.peer.StartFlags;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The command line around {@link Echo}. */
@Command(
    name = "echo",
    header = "Send messages to a server that returns each one.",
    footer = {
      "",
      "Examples:",
      "  rdma-async echo                           both ends in this process",
      "  rdma-async echo 9000                      the server, until Ctrl-C",
      "  rdma-async echo node1 9000 -m one -m two  a client"
    })
public final class EchoCommand implements Tool {

  @Mixin private StartFlags start = new StartFlags();
  @Mixin private DeviceFlags deviceFlags = new DeviceFlags();

  @Option(
      names = {"-m", "--message"},
      paramLabel = "TEXT",
      description =
          "Client: send this message, of up to 1 MiB. Repeat the flag for more. Default: hello.")
  private List<String> messages = new ArrayList<>();

  private void call(Device device, ConnectionPlan plan, Console console) {
    MessageChannel channel = ClientConnector.connect(device, plan, Echo.OPTIONS, console).channel();
    List<String> texts = messages.isEmpty() ? List.of("hello") : messages;
    console
        .stop()
        .await(
            Tasks.start(
                Thread.ofVirtual(),
                () -> {
                  Echo.call(
                      channel, texts, reply -> console.out().println(TextFormat.oneLine(reply)));
                  return true;
                }));
  }

  @Override
  public void run(Console console) {
    ConnectionPlan plan = start.plan();
    Usage.require(
        plan.role() != ConnectionPlan.Role.SERVER || messages.isEmpty(),
        "--message is for the client, which takes HOST PORT");
    try (var device = deviceFlags.open(plan, console)) {
      if (plan.role() == ConnectionPlan.Role.CLIENT) {
        call(device, plan, console);
        return;
      }
      try (var acceptor = Acceptor.bind(device, plan.address(), Echo.OPTIONS)) {
        var serving =
            CompletableFuture.runAsync(
                () -> Echo.serve(acceptor, console::note), Thread::startVirtualThread);
        if (plan.role() == ConnectionPlan.Role.BOTH) {
          call(device, plan.clientOf(acceptor.localAddress()), console);
          return;
        }
        SessionRunner.announce(console, acceptor.localAddress());
        if (console.stop().awaitQuietly(serving)) {
          serving.join();
        }
      }
    }
  }
}
