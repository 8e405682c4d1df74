package io.rdmaasync.internal.verbs;

import static java.util.Objects.requireNonNullElse;

import io.rdmaasync.Gid;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Libc;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * The network interfaces of this process's network namespace that have an IP address. The oldest is
 * first, and so comes before its VLANs.
 */
record HostInterfaces(List<NetworkInterface> all) {
  /** Lists them now. The list is empty if the kernel cannot be asked. */
  static HostInterfaces list() {
    try {
      var byAge = Comparator.comparingInt(NetworkInterface::getIndex);
      return new HostInterfaces(NetworkInterface.networkInterfaces().sorted(byAge).toList());
    } catch (SocketException e) {
      return new HostInterfaces(List.of());
    }
  }

  /** Returns the name of the interface with this index, even one that has no address. */
  static Optional<String> nameOf(int index) {
    try {
      return index == 0 ? Optional.empty() : Optional.of(Libc.interfaceName(index));
    } catch (ErrnoException inAnotherNamespace) {
      return Optional.empty();
    }
  }

  /** Returns the names of those that have this IP address. */
  List<String> withAddress(Gid address) {
    return all.stream()
        .filter(each -> each.inetAddresses().map(Gid::of).anyMatch(address::equals))
        .map(NetworkInterface::getName)
        .toList();
  }

  /** Returns the names of those with this iWARP GID, which is their hardware address. */
  List<String> withIwarpGid(Gid gid) {
    return all.stream()
        .filter(each -> Arrays.equals(gid.toBytes(), Arrays.copyOf(hardwareAddress(each), 16)))
        .map(NetworkInterface::getName)
        .toList();
  }

  /**
   * Returns whether a RoCE GID can be that of the named interface. The kernel lists the GIDs of all
   * network namespaces, and an interface's index or name there may be another interface's here.
   */
  boolean mayOwn(String name, Gid gid) {
    if (all.isEmpty() || !withAddress(gid).isEmpty()) {
      return true;
    }
    // An interface also has a link-local GID that is made from its hardware address.
    return gid.isLinkLocal()
        && all.stream()
            .filter(each -> each.getName().equals(name))
            .allMatch(each -> endsAlike(gid.toBytes(), hardwareAddress(each)));
  }

  /**
   * Returns whether a link-local GID ends with the hardware address's last three bytes. Without
   * such an address it returns true.
   */
  private static boolean endsAlike(byte[] gid, byte[] hardware) {
    return hardware.length != 6 || Arrays.equals(gid, 13, 16, hardware, 3, 6);
  }

  private static byte[] hardwareAddress(NetworkInterface each) {
    try {
      return requireNonNullElse(each.getHardwareAddress(), new byte[0]);
    } catch (SocketException removedMeanwhile) {
      return new byte[0];
    }
  }
}
