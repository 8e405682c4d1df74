package io.rdmaasync.internal.provider;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.Gid;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** The implementation of {@link DeviceInfo} that all providers use. */
public record PortDescription(
    String name,
    int port,
    PortState state,
    LinkLayer linkLayer,
    boolean isIwarp,
    int activeMtu,
    int maxMtu,
    long bitsPerSecond,
    int lid,
    List<GidEntry> gids,
    Optional<GidEntry> preferredGid,
    OptionalInt numaNode,
    Set<Feature> features,
    Limits limits)
    implements DeviceInfo {

  /** The providers' {@link DeviceInfo.GidEntry}. */
  public record Entry(int index, Gid gid, GidType type, Optional<String> networkInterface)
      implements GidEntry {}

  /** The providers' {@link DeviceInfo.Limits}. */
  public record Maxima(
      int queuePairs,
      int queueDepth,
      int sharedQueueDepth,
      int completionQueueCapacity,
      int slices,
      int readDepth,
      long messageBytes,
      long regionBytes)
      implements Limits {}
}
