package io.rdmaasync.internal.verbs;

import io.netty.util.NetUtil;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.net.DatagramSocket;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The IP addresses of a port. rdma_cm chooses the device by address, so using one of these keeps a
 * connection on the device that the user opened.
 */
final class PortAddresses {
  private final DeviceInfo port;
  private final boolean gidIsFixed;

  /** They are sorted with IPv4 first, and link-local addresses last. */
  private final List<InetAddress> own;

  PortAddresses(VerbsProvider provider) {
    port = provider.info();
    gidIsFixed = provider.gidIndex().isPresent() && !port.isIwarp();
    try {
      own =
          NetworkInterface.networkInterfaces()
              .filter(candidate -> provider.device().isOn(port, candidate.getName()))
              .flatMap(NetworkInterface::inetAddresses)
              .sorted(
                  Comparator.comparing(InetAddress::isLinkLocalAddress)
                      .thenComparing(address -> address instanceof Inet6Address))
              .toList();
    } catch (SocketException e) {
      throw new RdmaException(Kind.UNAVAILABLE, "could not list the network interfaces: " + e, e);
    }
  }

  List<InetAddress> ipv6() {
    return own.stream().filter(Inet6Address.class::isInstance).toList();
  }

  /** Returns whether this is loopback, and rdma_cm does not carry that to the port. */
  boolean isUnusableLoopback(InetAddress address) {
    return address.isLoopbackAddress()
        && port.linkLayer() == LinkLayer.ETHERNET
        && !own.contains(address);
  }

  /**
   * Returns the address to dial. A loopback address that rdma_cm cannot use is replaced by the
   * port's own.
   */
  InetAddress destination(InetAddress address) {
    return isUnusableLoopback(address) && !own.isEmpty() ? own.getFirst() : address;
  }

  /** Returns the address to dial from, unless that is best left to the kernel. */
  Optional<InetAddress> source(InetSocketAddress peer) {
    InetAddress host = peer.getAddress();
    if (host.isLoopbackAddress()) {
      return Optional.empty();
    }
    List<InetAddress> candidates =
        own.stream()
            .filter(address -> address instanceof Inet6Address == host instanceof Inet6Address)
            .filter(address -> address.isLinkLocalAddress() == host.isLinkLocalAddress())
            .toList();
    Optional<InetAddress> wanted =
        gidIsFixed ? port.preferredGid().map(entry -> entry.gid().toInetAddress()) : routed(peer);
    // With no route, no source is given. If one were, the kernel would assume that the peer is on
    // the local link, and wait for it.
    return wanted.flatMap(
        best ->
            candidates.stream()
                .filter(best::equals)
                .findFirst()
                .or(() -> candidates.stream().findFirst()));
  }

  /** Asks the routing table. Connecting a UDP socket sends nothing. */
  private static Optional<InetAddress> routed(InetSocketAddress peer) {
    try (var socket = new DatagramSocket()) {
      socket.connect(peer);
      return Optional.of(socket.getLocalAddress());
    } catch (SocketException | UnsupportedOperationException noRoute) {
      return Optional.empty();
    }
  }

  @Override
  public String toString() {
    return port.name()
        + (own.isEmpty()
            ? " has no IP address; give its network interface one"
            : own.stream()
                .map(NetUtil::toAddressString)
                .collect(Collectors.joining(", ", " has ", "")));
  }
}
