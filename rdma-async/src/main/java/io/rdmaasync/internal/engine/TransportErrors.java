package io.rdmaasync.internal.engine;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Status;

/** What a failure means where iWARP differs from InfiniBand and RoCE. */
enum TransportErrors {
  /** InfiniBand, RoCE and the software device. */
  INFINIBAND,

  /** iWARP, on which any fault ends the TCP connection underneath, and little says which it was. */
  IWARP;

  static TransportErrors of(DeviceInfo device) {
    return device.isIwarp() ? IWARP : INFINIBAND;
  }

  /** Explains why the device would not take a request. */
  RdmaException postRefused(RdmaException refusal) {
    return this == IWARP
        ? new RdmaException(
            Kind.PEER_LOST, "the iWARP connection ended: " + refusal.getMessage(), refusal)
        : refusal;
  }

  /** Explains a flushed request on a queue pair that has reported no error of its own. */
  RdmaException flushed() {
    return this == IWARP
        ? new RdmaException(
            Kind.PEER_LOST,
            "the iWARP connection ended. The peer closed it or died, a request broke the other side's key, rights or bounds, or a message found a receive too small or, with Protocol.RDMA_CM, none")
        : new RdmaException(
            Kind.BROKEN,
            "the device stopped the queue pair, most likely because a request of the peer had a wrong key, lacked the right or was out of bounds");
  }

  /**
   * Returns whether a completion may explain an asynchronous fault better. iWARP calls a receive
   * that is too small fatal, and its completion says more.
   */
  boolean isSymptom(RdmaException fault) {
    return fault.kind() != Kind.DEVICE || this == IWARP;
  }

  /** Returns whether a send's status says only that the connection ended under it. */
  boolean meansConnectionEnded(int sendStatus) {
    return this == IWARP && sendStatus == Status.LOCAL_OPERATION;
  }
}
