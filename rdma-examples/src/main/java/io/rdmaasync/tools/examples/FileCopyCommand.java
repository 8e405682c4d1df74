package io.rdmaasync.tools.examples;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Device;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.Tool;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import io.rdmaasync.tools.peer.ClientConnector;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.DeviceFlags;
import io.rdmaasync.tools.peer.SessionRunner;
import io.rdmaasync.tools.peer.StartFlags;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The command line around {@link FileCopy}. */
@Command(
    name = "file_copy",
    header = "Copy a file from the client to the server, and check its SHA-256.",
    footer = {
      "",
      "Examples:",
      "  rdma-async file_copy --from a --to b      both ends in this process",
      "  rdma-async file_copy 9000 --to b          the server, for one file",
      "  rdma-async file_copy node1 9000 --from a  the client"
    })
public final class FileCopyCommand implements Tool {

  @Mixin private StartFlags start = new StartFlags();
  @Mixin private DeviceFlags deviceFlags = new DeviceFlags();

  @Option(names = "--from", paramLabel = "FILE", description = "Client: send this file.")
  private @Nullable Path from;

  @Option(
      names = "--to",
      paramLabel = "FILE",
      description =
          "Server: create this file. It must not exist, and appears only when it is whole.")
  private @Nullable Path to;

  @Option(
      names = "--max-size",
      paramLabel = "SIZE",
      converter = Sizes.class,
      description = "Server: refuse a file that is larger than this. Default: 64GiB.")
  private long maxSize = FileCopy.DEFAULT_MAX_BYTES;

  @Override
  public void run(Console console) throws Exception {
    ConnectionPlan plan = start.plan();
    checkFiles(plan.role());
    try (var device = deviceFlags.open(plan, console)) {
      byte[] checksum = copy(device, plan, console);
      // This is the format that sha256sum --check reads.
      console
          .out()
          .println(
              HexFormat.of().formatHex(checksum)
                  + "  "
                  + TextFormat.oneLine(String.valueOf(to != null ? to : from)));
    }
  }

  private byte[] copy(Device device, ConnectionPlan plan, Console console) {
    if (to == null) {
      MessageChannel channel =
          ClientConnector.connect(device, plan, FileCopy.OPTIONS, console).channel();
      return finish(List.of(send(channel, requireNonNull(from))), List.of(channel), console);
    }
    try (var acceptor = Acceptor.bind(device, plan.address(), FileCopy.OPTIONS)) {
      if (from == null) {
        SessionRunner.announce(console, acceptor.localAddress());
        MessageChannel channel = console.stop().await(acceptor.accept()).channel();
        acceptor.close();
        return finish(List.of(receive(channel, to)), List.of(channel), console);
      }
      MessageChannel near =
          ClientConnector.connect(
                  device, plan.clientOf(acceptor.localAddress()), FileCopy.OPTIONS, console)
              .channel();
      MessageChannel far = console.stop().await(acceptor.accept()).channel();
      return finish(List.of(send(near, from), receive(far, to)), List.of(near, far), console);
    }
  }

  private static CompletableFuture<byte[]> send(MessageChannel channel, Path source) {
    return Tasks.start(Thread.ofVirtual(), () -> FileCopy.send(channel, source));
  }

  private CompletableFuture<byte[]> receive(MessageChannel channel, Path target) {
    return Tasks.start(
        Thread.ofVirtual(),
        () -> {
          try {
            return FileCopy.receive(channel, target, maxSize);
          } catch (FileCopy.TooLarge e) {
            throw ToolException.failed(
                "the file is larger than " + Sizes.exact(maxSize) + "; raise --max-size");
          }
        });
  }

  /** Waits for the ends that run in this process, and returns the checksum of the last. */
  private static byte[] finish(
      List<CompletableFuture<byte[]>> ends, List<MessageChannel> channels, Console console) {
    var all = Tasks.all(ends);
    boolean inTime = console.stop().awaitQuietly(all);
    // Closing the channels fails a receiver that is still running, and it removes its partial file.
    channels.forEach(MessageChannel::abort);
    boolean whole = ends.getLast().handle((_, failure) -> failure == null).join();
    if (!inTime && !whole) {
      throw ToolException.interrupted();
    }
    return inTime ? all.join().getLast() : ends.getLast().join();
  }

  private void checkFiles(ConnectionPlan.Role role) {
    Usage.require(
        (from != null) == (role != ConnectionPlan.Role.SERVER)
            && (to != null) == (role != ConnectionPlan.Role.CLIENT),
        "give PORT --to FILE for the server, HOST PORT --from FILE for the client, or --from and --to alone");
    if (from != null) {
      Usage.require(
          Files.isRegularFile(from) && Files.isReadable(from),
          "--from " + from + " is not a readable file");
    }
    if (to != null) {
      Usage.require(
          !Files.exists(to, LinkOption.NOFOLLOW_LINKS),
          "--to " + to + " exists already; remove it, or name a new file");
      Path folder = requireNonNull(to.toAbsolutePath().getParent());
      Usage.require(
          Files.isDirectory(folder) && Files.isWritable(folder),
          "--to " + to + " is not in a writable folder");
    }
  }
}
