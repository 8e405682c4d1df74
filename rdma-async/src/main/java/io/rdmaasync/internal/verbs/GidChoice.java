package io.rdmaasync.internal.verbs;

import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.DeviceInfo.GidType;
import io.rdmaasync.Gid;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the source GID from a port's table. A GID is a 16-byte address, and on RoCE a port has
 * one for each of its IP addresses and each version of RoCE.
 */
final class GidChoice {
  private enum Scope {
    LINK_LOCAL,
    GLOBAL_IPV6,
    IPV4;

    static Scope of(Gid gid) {
      return gid.isIpv4() ? IPV4 : gid.isLinkLocal() ? LINK_LOCAL : GLOBAL_IPV6;
    }
  }

  private GidChoice() {}

  /**
   * Returns the entry at the fixed index if there is one, and otherwise the best. On RoCE that is,
   * in falling order of weight: one that can reach the peer's GID, the socket's own address, one of
   * this network namespace, RoCE v2, IPv4 before global IPv6 before link-local, the nearest to the
   * peer, and the lowest index.
   *
   * @param socket the local end of the socket that carries the exchange, if there is one
   * @param peer the peer's GID, if it is known
   */
  static Optional<GidEntry> choose(
      List<GidEntry> table,
      OptionalInt fixedIndex,
      @Nullable InetAddress socket,
      @Nullable Gid peer) {
    if (fixedIndex.isPresent()) {
      return table.stream().filter(entry -> entry.index() == fixedIndex.getAsInt()).findFirst();
    }
    Gid local = socket == null ? null : Gid.of(socket);
    Gid remote = Gid.ZERO.equals(peer) ? null : peer;
    Comparator<GidEntry> lowestIndex = Comparator.comparingInt(entry -> -entry.index());
    return table.stream()
        .max(
            Comparator.<GidEntry>comparingInt(entry -> fit(entry.gid(), remote))
                .thenComparing(entry -> entry.gid().equals(local))
                .thenComparing(entry -> !seemsForeign(entry))
                .thenComparing(entry -> entry.type() == GidType.ROCE_V2)
                .thenComparing(entry -> Scope.of(entry.gid()))
                .thenComparingInt(entry -> nearness(entry.gid(), remote))
                .thenComparing(lowestIndex));
  }

  /** Returns whether this is a RoCE GID that no network interface of this namespace has. */
  static boolean seemsForeign(GidEntry entry) {
    return entry.type() != GidType.INFINIBAND && entry.networkInterface().isEmpty();
  }

  /** Returns whether two InfiniBand GIDs have the same subnet prefix. */
  static boolean sameSubnet(Gid a, Gid b) {
    return commonBits(a, b) >= 64;
  }

  /** Describes an entry for a message. */
  static String describe(GidEntry entry) {
    return "%s (index %d, %s)".formatted(entry.gid(), entry.index(), entry.type());
  }

  /** Describes a table for a message. */
  static String describe(List<GidEntry> table) {
    return table.isEmpty()
        ? "none"
        : table.stream().map(GidChoice::describe).collect(Collectors.joining(", "));
  }

  private static int fit(Gid gid, @Nullable Gid peer) {
    if (peer == null || gid.isIpv4() != peer.isIpv4()) {
      return 0;
    }
    return Scope.of(gid) == Scope.of(peer) ? 2 : 1;
  }

  /** Counts the common bits, but of an IPv6 address only those that can name a network. */
  private static int nearness(Gid gid, @Nullable Gid peer) {
    return peer == null ? 0 : Math.min(commonBits(gid, peer), gid.isIpv4() ? 128 : 64);
  }

  private static int commonBits(Gid a, Gid b) {
    return 128 - new BigInteger(1, a.toBytes()).xor(new BigInteger(1, b.toBytes())).bitLength();
  }
}
