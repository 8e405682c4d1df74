package io.rdmaasync.tools.peer;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.cli.Usage;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that choose this side's device. They never reach the peer. */
@FlagGroup(FlagGroup.Kind.DEVICE)
public final class DeviceFlags {
  @Option(
      names = {"-d", "--device", "--ib-dev"},
      paramLabel = "NAME",
      description =
          "Use this device, or the one with this IP address or interface; soft is the software device. Default: the best active port.")
  private @Nullable String name;

  @Option(
      names = {"-i", "--ib-port"},
      paramLabel = "N",
      description = "Use this port of the device, counted from 1.")
  private @Nullable Integer port;

  @Option(
      names = {"-x", "--gid-index"},
      paramLabel = "N",
      description =
          "Send from this entry of the port's GID table. Default: the one that suits the connection.")
  private @Nullable Integer gidIndex;

  @Option(
      names = "--no-shared-memory",
      description = "Software device: use TCP even to a process on this host.")
  private boolean noSharedMemory;

  /** Returns the options that the flags describe. */
  public DeviceOptions options() {
    var options = DeviceOptions.defaults().withSharedMemoryPath(!noSharedMemory);
    if (name != null) {
      options = options.withName(name);
    }
    if (port != null) {
      options = options.withPort(Usage.range("--ib-port", port, 1, 255));
    }
    if (gidIndex != null) {
      options = options.withGidIndex(Usage.range("--gid-index", gidIndex, 0, 255));
    }
    return options;
  }

  /** Opens the device; see {@link #open(DeviceOptions, boolean, Console)}. */
  public Device open(ConnectionPlan plan, Console console) {
    return open(options(), plan.role() == ConnectionPlan.Role.BOTH, console);
  }

  /**
   * Opens a device. If there is none, a one-process run that names no device falls back on the
   * software device, and says so. Any other run fails, so that a broken host cannot pass for a
   * working one.
   */
  public static Device open(DeviceOptions options, boolean oneProcess, Console console) {
    try {
      return Device.open(options);
    } catch (RdmaException e) {
      if (e.kind() != RdmaException.Kind.UNAVAILABLE) {
        throw e;
      }
      String reason = String.valueOf(e.getMessage()).replaceFirst("\\.\\s*$", "");
      if (oneProcess
          && options.name().isEmpty()
          && options.port().isEmpty()
          && options.gidIndex().isEmpty()) {
        console.note("Using the software device: " + reason);
        return Device.open(options.withName(Device.SOFTWARE));
      }
      throw new ToolException(
          ToolException.Kind.FAILED,
          reason
              + ". To run without RDMA, give --device soft"
              + (oneProcess ? "" : " to both ends"),
          e);
    }
  }
}
