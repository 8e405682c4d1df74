package io.rdmaasync.tools.load;

import io.rdmaasync.Access;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.peer.ConnectionFields;
import io.rdmaasync.tools.peer.LocalConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;

/**
 * An open port of this host. It owns the buffers of a run, and puts them on the chosen NUMA node.
 */
final class LoadPort implements AutoCloseable {
  private final Device device;
  private final DeviceInfo info;
  private final boolean nodeWasAskedFor;
  private final Console console;
  private final List<Runnable> closers = new ArrayList<>();
  private OptionalInt node;

  LoadPort(Device device, int nodeOffset, Console console) {
    this.device = device;
    this.info = device.info();
    this.console = console;
    nodeWasAskedFor = nodeOffset != 0;
    node = Sysfs.REAL.numaNode(info.numaNode(), nodeOffset);
    if (nodeWasAskedFor && node.isEmpty()) {
      console.note(
          "warning: --numa-node-offset has no effect on %s, which has no NUMA node or only one to choose from"
              .formatted(info.name()));
    }
  }

  Device device() {
    return device;
  }

  DeviceInfo info() {
    return info;
  }

  OptionalInt node() {
    return node;
  }

  MemoryRegion allocate(long bytes, Access... access) {
    var options = MemoryOptions.defaults().withAccess(access);
    try {
      var region =
          device.allocate(
              bytes, node.isPresent() ? options.withNumaNode(node.getAsInt()) : options);
      closers.add(region::close);
      return region;
    } catch (RdmaException e) {
      if (e.kind() == RdmaException.Kind.RESOURCES) {
        throw new ToolException(
            ToolException.Kind.FAILED, e.getMessage() + ". A smaller --size needs less", e);
      }
      if (e.kind() != RdmaException.Kind.UNSUPPORTED || node.isEmpty() || nodeWasAskedFor) {
        throw e;
      }
      console.note("warning: the buffers may be far from " + this + ": " + e.getMessage());
      node = OptionalInt.empty();
      return allocate(bytes, access);
    }
  }

  /** Names the protocol of a queue pair's source GID. */
  String gidType(QueuePair queuePair) {
    return ConnectionFields.gidType(
        info, () -> queuePair.connection().localGid().orElseThrow().type());
  }

  LocalConnection own(LocalConnection link) {
    closers.addFirst(link::close);
    return link;
  }

  @Override
  public void close() {
    closers.forEach(Runnable::run);
    device.close();
  }

  @Override
  public String toString() {
    return info.name() + " port " + info.port();
  }
}
