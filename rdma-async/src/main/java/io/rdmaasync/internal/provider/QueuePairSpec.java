package io.rdmaasync.internal.provider;

import io.rdmaasync.QueuePairOptions;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * What to create. Sizes are within the device's limits.
 *
 * @param qkey present for a datagram queue pair, and absent for a reliable one
 * @param receiveDepth 0 with a shared queue
 * @param receiveSlices on a datagram queue pair this counts the routing header's slice
 * @param options gives the path and retry settings, and an inline size that the device may lower
 */
public record QueuePairSpec(
    OptionalInt qkey,
    ProviderCq sendCq,
    ProviderCq receiveCq,
    @Nullable ProviderSharedQueue sharedQueue,
    int sendDepth,
    int receiveDepth,
    int sendSlices,
    int receiveSlices,
    QueuePairOptions options) {

  /** Returns the same with another send depth. */
  public QueuePairSpec withSendDepth(int depth) {
    return new QueuePairSpec(
        qkey,
        sendCq,
        receiveCq,
        sharedQueue,
        depth,
        receiveDepth,
        sendSlices,
        receiveSlices,
        options);
  }
}
