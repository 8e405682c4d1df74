package io.rdmaasync.tools.peer;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.Gid;
import java.util.Comparator;
import java.util.Optional;

/** Explains a pair of GIDs (the addresses of ports) between which packets cannot pass. */
public final class GidAdvice {
  private GidAdvice() {}

  /**
   * Says what to do if only one of two GIDs is an IPv4 address: packets cannot pass between those.
   *
   * @param flag the flag by which this command and its peer choose a GID
   */
  public static Optional<String> mismatch(DeviceInfo device, Gid own, Gid peer, String flag) {
    if (own.isIpv4() == peer.isIpv4() || peer.equals(Gid.ZERO)) {
      return Optional.empty();
    }
    String cure =
        device.gids().stream()
            .filter(entry -> entry.gid().isIpv4() == peer.isIpv4())
            .max(
                Comparator.comparing(
                        (GidEntry entry) -> entry.gid().isLinkLocal() == peer.isLinkLocal())
                    .thenComparing(entry -> entry.type() == DeviceInfo.GidType.ROCE_V2)
                    .thenComparingInt(entry -> -entry.index()))
            .map(
                entry ->
                    "give this end %s %s, or the peer another %1$s".formatted(flag, entry.index()))
            .orElse("give the peer another " + flag);
    return Optional.of(
        "this end's GID is %s and the peer's is %s, and only one of them is IPv4; %s"
            .formatted(own, peer, cure));
  }
}
