package io.rdmaasync.tools.diagnosis;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.GidType;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.DeviceInfo.PortState;
import io.rdmaasync.Gid;
import java.util.List;
import java.util.Optional;

/**
 * The facts about a port that {@code doctor} checks. Unlike {@link DeviceInfo}, a test can make one
 * up.
 */
record PortFacts(
    String device,
    int number,
    PortState state,
    LinkLayer linkLayer,
    boolean iwarp,
    int activeMtu,
    int maxMtu,
    List<Address> gids) {
  /** An entry of the GID table. */
  record Address(int index, Gid gid, GidType type, Optional<String> network, boolean chosen) {}

  static PortFacts of(DeviceInfo info) {
    int chosen = info.preferredGid().map(DeviceInfo.GidEntry::index).orElse(-1);
    return new PortFacts(
        info.name(),
        info.port(),
        info.state(),
        info.linkLayer(),
        info.isIwarp(),
        info.activeMtu(),
        info.maxMtu(),
        info.gids().stream()
            .map(
                e ->
                    new Address(
                        e.index(), e.gid(), e.type(), e.networkInterface(), e.index() == chosen))
            .toList());
  }

  boolean isRoce() {
    return linkLayer == LinkLayer.ETHERNET && !iwarp;
  }

  /** Returns whether this is the device's name, or that of its interface, or its IP address. */
  boolean answersTo(String name) {
    return device.equals(name)
        || gids.stream()
            .anyMatch(
                entry ->
                    entry.network.equals(Optional.of(name))
                        || List.of(name, "::ffff:" + name).contains(entry.gid.toString()));
  }

  /**
   * Returns whether this is the port's interface. It asks sysfs too, because the GID table names
   * the interface only for an active RoCE port.
   */
  boolean isOn(HostFacts host, String network) {
    String folder = "sys/class/infiniband/" + device;
    return answersTo(network)
        || (!network.isEmpty() && host.read(folder + "/parent").equals(network))
        || host.read(folder + "/device/net/" + network + "/dev_port").equals("" + (number - 1));
  }

  @Override
  public String toString() {
    return device + " port " + number;
  }
}
