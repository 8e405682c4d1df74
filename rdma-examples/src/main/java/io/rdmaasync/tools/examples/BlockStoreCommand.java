package io.rdmaasync.tools.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rdmaasync.CallClient;
import io.rdmaasync.Device;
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
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The command line around {@link BlockStore}. */
@Command(
    name = "block_store",
    header = "Put a block into a server and get it back, with calls.",
    footer = {
      "",
      "Examples:",
      "  rdma-async block_store                                both ends in this process",
      "  rdma-async block_store 9000                           the server, until Ctrl-C",
      "  rdma-async block_store node1 9000 --block 7 --put hi  a client that stores a text",
      "  rdma-async block_store node1 9000 --block 7           one that prints it"
    })
public final class BlockStoreCommand implements Tool {
  private static final Duration SHUTDOWN_TIMEOUT = Duration.ofSeconds(3);

  @Mixin private StartFlags start = new StartFlags();
  @Mixin private DeviceFlags deviceFlags = new DeviceFlags();

  @Option(
      names = "--block",
      paramLabel = "N",
      description = "Client: use this block, from 0 to 63. Default: 0.")
  private @Nullable Integer block;

  @Option(
      names = "--put",
      paramLabel = "TEXT",
      description =
          "Client: store this text, of up to 4 MiB, before getting the block. Default: none, or hello in one process.")
  private @Nullable String text;

  @Override
  public void run(Console console) {
    ConnectionPlan plan = start.plan();
    Usage.require(
        plan.role() != ConnectionPlan.Role.SERVER || (block == null && text == null),
        "--block and --put are for the client, which takes HOST PORT");
    Usage.range("--block", number(), 0, BlockStore.BLOCKS - 1);
    Usage.require(
        text == null || text.getBytes(UTF_8).length <= BlockStore.MAX_BLOCK_BYTES,
        "--put must have at most " + BlockStore.MAX_BLOCK_BYTES + " bytes");
    try (var device = deviceFlags.open(plan, console)) {
      if (plan.role() == ConnectionPlan.Role.CLIENT) {
        call(device, plan, text, console);
        return;
      }
      try (var server = BlockStore.serve(device, plan.address(), temporaryFolder())) {
        if (plan.role() == ConnectionPlan.Role.BOTH) {
          call(
              device, plan.clientOf(server.localAddress()), text == null ? "hello" : text, console);
          return;
        }
        SessionRunner.announce(console, server.localAddress());
        if (console.stop().awaitQuietly(server.closed())) {
          throw server.closed().join();
        }
        server.shutdown(SHUTDOWN_TIMEOUT).exceptionally(_ -> null).join();
      }
    }
  }

  private static Path temporaryFolder() {
    try {
      return BlockStore.temporaryFolder();
    } catch (IOException e) {
      throw new UncheckedIOException(
          "cannot make a folder for the blocks; set java.io.tmpdir to one that you may write", e);
    }
  }

  private int number() {
    return block == null ? 0 : block;
  }

  private void call(Device device, ConnectionPlan plan, @Nullable String put, Console console) {
    try (var client = CallClient.to(device, plan.address())) {
      var store = new BlockStore(client);
      Callable<String> putAndGet =
          () -> {
            if (put != null) {
              store.put(number(), put.getBytes(UTF_8));
            }
            try (var lease = store.get(number())) {
              return new String(lease.segment().toArray(ValueLayout.JAVA_BYTE), UTF_8);
            }
          };
      String got =
          ClientConnector.retry(
              plan,
              console,
              () -> console.stop().await(Tasks.start(Thread.ofVirtual(), putAndGet)));
      console.out().println(TextFormat.oneLine(got));
    }
  }
}
