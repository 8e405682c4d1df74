package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.LibcConstants.EACCES;
import static io.rdmaasync.glue.LibcConstants.ENOSYS;
import static io.rdmaasync.glue.LibcConstants.EPERM;
import static io.rdmaasync.glue.VerbsConstants.IBV_TRANSPORT_IB;
import static io.rdmaasync.glue.VerbsConstants.IBV_TRANSPORT_IWARP;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.DeviceInfo.PortState;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.Gid;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Library;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.glue.Verbs;
import io.rdmaasync.glue.VerbsStructs.IbvDevice;
import io.rdmaasync.internal.provider.PortDescription;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Opens all of the machine's devices for a moment, to describe their ports or to choose one. */
final class Discovery implements AutoCloseable {
  /** A port, and the device that it is on. */
  record Port(DeviceContext device, PortDescription info) {
    @Override
    public String toString() {
      return "%s port %d (%s)".formatted(info.name(), info.port(), info.state());
    }
  }

  /**
   * Prefers, in this order: a port with an address of this host, hardware over emulation, the
   * faster link, and InfiniBand or RoCE over iWARP.
   */
  private static final Comparator<Port> BEST_FIRST =
      Comparator.<Port, Boolean>comparing(port -> !canConnect(port.info))
          .thenComparing(port -> port.info.gids().stream().allMatch(GidChoice::seemsForeign))
          .thenComparing(port -> port.device.isEmulated())
          .thenComparingLong(port -> -port.info.bitsPerSecond())
          .thenComparing(port -> port.info.isIwarp());

  private static final int AMAZON = 0x1d0f;

  private final List<DeviceContext> devices = new ArrayList<>();
  private final List<Port> ports = new ArrayList<>();

  /** For each device that cannot be used, its name and the reason. */
  private final Map<String, String> refused = new TreeMap<>();

  /** Finds at least one port, or throws an exception that says what is missing. */
  Discovery() {
    Failures.require(Library.VERBS, Kind.UNAVAILABLE, "an RDMA device");
    try (var scratch = new Scratch()) {
      long count = scratch.allocate(Integer.BYTES);
      long list = Verbs.getDeviceList(count);
      try {
        for (int i = 0; i < Memory.getInt(count); i++) {
          open(Memory.getLong(list + (long) i * Long.BYTES));
        }
      } finally {
        Verbs.freeDeviceList(list);
      }
    } catch (ErrnoException e) {
      throw unavailable(
          e.errno() == ENOSYS ? noDevice() : "could not list the RDMA devices: " + e.getMessage());
    }
    if (ports.isEmpty()) {
      close();
      throw unavailable(refused.isEmpty() ? noDevice() : String.join("; ", refused.values()));
    }
    ports.sort(Comparator.comparing(port -> port.info.name()));
  }

  private void open(long handle) {
    String name = IbvDevice.NAME.getString(handle);
    int transport = IbvDevice.TRANSPORT_TYPE.getInt(handle);
    if (transport != IBV_TRANSPORT_IB && transport != IBV_TRANSPORT_IWARP) {
      refused.put(name, otherTransport(name, Path.of(IbvDevice.IBDEV_PATH.getString(handle))));
      return;
    }
    try {
      var device = new DeviceContext(handle);
      devices.add(device);
      requireLocks(device);
      for (int port = 1; port <= device.ports(); port++) {
        ports.add(new Port(device, device.describe(port, OptionalInt.empty())));
      }
    } catch (ErrnoException e) {
      refused.put(
          name,
          e.errno() == EACCES || e.errno() == EPERM
              ? ("no permission to open %s: %s. Give this user read and write access to"
                      + " /dev/infiniband/uverbs*; a container needs --device /dev/infiniband")
                  .formatted(name, e.getMessage())
              : Failures.of("open " + name, e).getMessage());
    } catch (RdmaException e) {
      refused.put(name, e.getMessage());
    }
  }

  private static String otherTransport(String name, Path sysfs) {
    return DeviceContext.pciVendor(sysfs) == AMAZON
        ? name
            + " is an Amazon EFA device, which has no reliable connections; use the software device"
            + " (\"soft\"), which needs only TCP"
        : name + " is not an InfiniBand, RoCE or iWARP device";
  }

  /**
   * Refuses a driver whose locks are switched off. It would damage its queues, or abort the
   * process.
   */
  private static void requireLocks(DeviceContext device) {
    Optional<String> variable = device.vendor().singleThreadSwitch();
    if (variable.map(System::getenv).filter("1"::equals).isPresent()) {
      throw unavailable(
          "%s cannot be used with %s=1, since this library calls the driver from several threads; unset that variable"
              .formatted(device.name(), variable.get()));
    }
  }

  List<DeviceInfo> describe() {
    return ports.stream().<DeviceInfo>map(Port::info).toList();
  }

  /** Chooses a port. Its device stays open, and is the caller's to close. */
  Port take(DeviceOptions options) {
    List<Port> named = options.name().map(this::named).orElse(ports);
    List<Port> numbered =
        named.stream()
            .filter(port -> port.info.port() == options.port().orElse(port.info.port()))
            .toList();
    if (numbered.isEmpty()) {
      throw unavailable("there is no port " + options.port().getAsInt() + " among " + named);
    }
    Port best =
        numbered.stream()
            .filter(port -> port.info.state() == PortState.ACTIVE)
            .min(BEST_FIRST)
            .orElseThrow(() -> unavailable(noActivePort(numbered)));
    if (options.name().isEmpty() && !canConnect(best.info)) {
      throw unavailable(
          best
              + " has no GID: RoCE is switched off on the card, or its network interface is down or in another network namespace");
    }
    if (options.gidIndex().isPresent()
        && GidChoice.choose(best.info.gids(), options.gidIndex(), null, null).isEmpty()) {
      throw unavailable(
          "%s has no GID at index %d; leave the index out, or choose from: %s"
              .formatted(
                  best, options.gidIndex().getAsInt(), GidChoice.describe(best.info.gids())));
    }
    devices.remove(best.device);
    return best;
  }

  /** Only iWARP connects without a GID. */
  static boolean canConnect(DeviceInfo port) {
    return port.state() == PortState.ACTIVE && (port.isIwarp() || !port.gids().isEmpty());
  }

  private List<Port> named(String name) {
    String refusal = refused.get(name);
    if (refusal != null) {
      throw unavailable(refusal);
    }
    List<Port> found = matching(port -> port.info.name().equals(name));
    if (found.isEmpty()) {
      found = onInterface(name);
    }
    if (found.isEmpty()) {
      found = ZonedAddress.parse(name).map(this::withAddress).orElse(List.of());
    }
    if (found.isEmpty()) {
      throw unavailable(
          "no RDMA device has the name, network interface or IP address \"%s\"; choose from %s"
              .formatted(name, ports));
    }
    return found;
  }

  private List<Port> onInterface(String name) {
    return matching(port -> port.device.isOn(port.info, name));
  }

  private List<Port> withAddress(ZonedAddress address) {
    Gid gid = Gid.of(address.address());
    List<Port> found =
        matching(port -> port.info.gids().stream().map(GidEntry::gid).anyMatch(gid::equals));
    if (found.isEmpty()) {
      // The GIDs of InfiniBand and iWARP are not IP addresses.
      List<String> owners = HostInterfaces.list().withAddress(gid);
      found = matching(port -> owners.stream().anyMatch(name -> port.device.isOn(port.info, name)));
    }
    // Several interfaces may have the same link-local address.
    return address.zone().map(this::onInterface).orElse(ports).stream()
        .filter(found::contains)
        .toList();
  }

  private List<Port> matching(Predicate<Port> test) {
    return ports.stream().filter(test).toList();
  }

  private String noActivePort(List<Port> candidates) {
    boolean unmanaged =
        candidates.stream().anyMatch(port -> port.info.state() == PortState.INITIALIZING);
    return "no active RDMA port among "
        + candidates
        + (unmanaged
            ? "; an InfiniBand port stays INITIALIZING until a subnet manager (opensm) runs"
            : "; check the cable, and that the network interface is up (`rdma link`)")
        + refused.values().stream().map(reason -> "; " + reason).collect(Collectors.joining());
  }

  private static String noDevice() {
    String[] known = Path.of("/sys/class/infiniband").toFile().list();
    if (known != null && known.length > 0) {
      return "no RDMA device is visible to libibverbs, though the kernel has "
          + String.join(", ", known)
          + "; install ibverbs-providers, load ib_uverbs, and give a container /dev/infiniband";
    }
    return "this machine has no RDMA device; load its card's driver, add Soft-RoCE"
        + " (`rdma link add rxe0 type rxe netdev INTERFACE`), or ask for the device \"soft\"";
  }

  private static RdmaException unavailable(String message) {
    return new RdmaException(Kind.UNAVAILABLE, message);
  }

  @Override
  public void close() {
    devices.forEach(DeviceContext::close);
    devices.clear();
  }
}
