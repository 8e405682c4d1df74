package io.rdmaasync.conformance;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * This host's own verbs device, for {@code bin/test --tier hardware}: the one that the property
 * {@code rdma.device} names, or else the best.
 *
 * @param address an address of its network interface; on InfiniBand, which needs none, loopback
 */
public record HostDevice(DeviceInfo info, InetAddress address) implements Site {
  /** The most memory that a test has registered at once, with room to spare. */
  private static final long LOCKED_BYTES = 256 << 20;

  private static HostDevice chosen;

  /** Describes the device for a bug report, without addresses, or says why no test can run. */
  public static void main(String[] arguments) {
    try (var device = Device.open(chosen().deviceOptions())) {
      device.allocate(LOCKED_BYTES).close();
      System.out.print(chosen().describe());
    } catch (RdmaException e) {
      System.err.println(e.getMessage());
      System.exit(1);
    }
  }

  public static synchronized HostDevice chosen() {
    if (chosen == null) {
      String name = System.getProperty("rdma.device", "");
      try (var device = name.isEmpty() ? Device.open() : Device.open(name)) {
        chosen = new HostDevice(device.info(), addressOf(device.info()));
      }
    }
    return chosen;
  }

  @Override
  public DeviceOptions deviceOptions() {
    return DeviceOptions.defaults().withName(info.name()).withPort(info.port());
  }

  private static InetAddress addressOf(DeviceInfo port) {
    if (port.isSoftware()) {
      throw new RdmaException(Kind.UNAVAILABLE, "the software device is not a verbs device");
    }
    if (port.linkLayer() == LinkLayer.INFINIBAND) {
      return InetAddress.getLoopbackAddress();
    }
    return port.preferredGid().flatMap(GidEntry::networkInterface).stream()
        .flatMap(HostDevice::addressesOf)
        .filter(address -> !address.isLinkLocalAddress())
        .max(Comparator.comparing(Inet4Address.class::isInstance))
        .orElseThrow(
            () ->
                new RdmaException(
                    Kind.UNAVAILABLE,
                    port.name() + " has no IP address; give its network interface one"));
  }

  private static Stream<InetAddress> addressesOf(String networkInterface) {
    try {
      return Stream.ofNullable(NetworkInterface.getByName(networkInterface))
          .flatMap(NetworkInterface::inetAddresses);
    } catch (SocketException e) {
      return Stream.empty();
    }
  }

  private String describe() {
    DeviceInfo.Limits limits = info.limits();
    return """
        Device:   %s port %d, PCI id %s:%s, firmware %s
        Link:     %s, %d Gbit/s, MTU %d
        Limits:   depth %d, %d slices, read depth %d
        Features: %s
        """
        .formatted(
            info.name(),
            info.port(),
            sysfs("device/vendor").orElse("none"),
            sysfs("device/device").orElse("none"),
            sysfs("fw_ver").orElse("none"),
            info.isIwarp() ? "iWARP" : info.preferredGid().orElseThrow().type(),
            info.bitsPerSecond() / 1_000_000_000,
            info.activeMtu(),
            limits.queueDepth(),
            limits.slices(),
            limits.readDepth(),
            new TreeSet<>(info.features()));
  }

  private Optional<String> sysfs(String file) {
    try {
      String text = Files.readString(Path.of("/sys/class/infiniband", info.name(), file)).strip();
      return Optional.of(text).filter(value -> !value.isEmpty());
    } catch (IOException absent) {
      return Optional.empty();
    }
  }
}
