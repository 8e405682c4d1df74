package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.LibcConstants.EHOSTUNREACH;
import static io.rdmaasync.glue.LibcConstants.ENETUNREACH;
import static io.rdmaasync.glue.LibcConstants.ENODEV;
import static io.rdmaasync.glue.LibcConstants.ETIMEDOUT;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.Gid;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.VerbsStructs.AhAttr;
import io.rdmaasync.internal.provider.Address;

/**
 * The route from a local port to a peer: an {@code ibv_ah_attr}.
 *
 * @param global whether packets carry a routing header, and so are addressed by GID
 */
record AddressVector(
    DeviceInfo port, GidEntry source, Address peer, boolean global, QueuePairOptions options) {

  /** Returns the route, or throws {@code REJECTED} if the two addresses cannot reach each other. */
  static AddressVector of(
      DeviceInfo port,
      boolean requiresRoutingHeader,
      GidEntry source,
      Address peer,
      QueuePairOptions options) {
    boolean hasGid = !peer.gid().equals(Gid.ZERO);
    if (port.linkLayer() == LinkLayer.INFINIBAND) {
      boolean global =
          hasGid && (requiresRoutingHeader || !GidChoice.sameSubnet(source.gid(), peer.gid()));
      if (peer.lid() == 0) {
        throw mismatch(port, "is on InfiniBand, but the peer has no LID, as on a RoCE port");
      }
      return new AddressVector(port, source, peer, global, options);
    }
    if (!hasGid) {
      throw mismatch(port, "is on RoCE, but the peer gave no GID; give it a GID index");
    }
    if (source.gid().isIpv4() != peer.gid().isIpv4()) {
      throw mismatch(
          port,
          ("uses GID %s and the peer %s, but IPv4 and IPv6 cannot reach each other; set a GID"
                  + " index of the same family on both sides. This port has: %s")
              .formatted(GidChoice.describe(source), peer.gid(), GidChoice.describe(port.gids())));
    }
    return new AddressVector(port, source, peer, true, options);
  }

  private static RdmaException mismatch(DeviceInfo port, String problem) {
    return new RdmaException(Kind.REJECTED, port.name() + " port " + port.port() + " " + problem);
  }

  /** Fills a zeroed struct. */
  void writeTo(long attributes) {
    AhAttr.PORT_NUM.setInt(attributes, port.port());
    AhAttr.SL.setInt(attributes, options.serviceLevel());
    if (port.linkLayer() == LinkLayer.INFINIBAND) {
      AhAttr.DLID.setInt(attributes, peer.lid());
    }
    if (global) {
      AhAttr.IS_GLOBAL.setInt(attributes, 1);
      AhAttr.DGID.setBytes(attributes, peer.gid().toBytes());
      AhAttr.SGID_INDEX.setInt(attributes, source.index());
      AhAttr.HOP_LIMIT.setInt(attributes, options.hopLimit());
      AhAttr.TRAFFIC_CLASS.setInt(attributes, options.trafficClass());
    }
  }

  /** Returns the likely cause of an error that came of using this vector, to append to it. */
  String advice(ErrnoException e) {
    return e.errno() == ENODEV && GidChoice.seemsForeign(source)
        ? ". The source GID seems to be of another network namespace, such as a container's host:"
            + " give this one an interface of the card with an IP address, and leave the GID index out"
        : adviceOnRoute(e);
  }

  /** Returns the part of {@link #advice} that does not depend on the vector. */
  static String adviceOnRoute(ErrnoException e) {
    return switch (e.errno()) {
      case ETIMEDOUT, ENETUNREACH, EHOSTUNREACH ->
          ". The peer's GID is not reachable from this one: check that each host can ping the"
              + " other's RDMA address, or set another device or GID index";
      default -> "";
    };
  }

  @Override
  public String toString() {
    return "port %d, source GID %s, peer GID %s, peer LID %d, service level %d, %s"
        .formatted(
            port.port(),
            GidChoice.describe(source),
            peer.gid(),
            peer.lid(),
            options.serviceLevel(),
            global
                ? "traffic class " + options.trafficClass() + ", hop limit " + options.hopLimit()
                : "no routing header");
  }
}
