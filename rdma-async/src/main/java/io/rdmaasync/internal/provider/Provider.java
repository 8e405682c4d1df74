package io.rdmaasync.internal.provider;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.util.OptionalLong;

/** One open port of a device. Any thread may call it. */
public interface Provider {
  /** Queries the port afresh. */
  DeviceInfo info();

  ProviderDomain createDomain();

  CompletionChannel createChannel();

  /** Returns the device's rdma_cm, or throws {@code UNSUPPORTED} or {@code UNAVAILABLE}. */
  default ConnectionManager connectionManager() {
    throw new RdmaException(
        Kind.UNSUPPORTED,
        "device " + info().name() + " cannot connect by protocol RDMA_CM; use Protocol.AUTO");
  }

  /** Returns whether the memory that a read fills must have {@code REMOTE_WRITE}. */
  default boolean readsNeedRemoteWrite() {
    return false;
  }

  /** Returns whether the device has failed for good or was removed, not just lost its link. */
  default boolean isGone() {
    return false;
  }

  /** Returns how many bytes this process may register, if it locks them and has a limit. */
  default OptionalLong lockedMemoryLimit() {
    return OptionalLong.empty();
  }

  /** Returns whether this process is exempt from {@link #lockedMemoryLimit}. */
  default boolean mayLockAnyAmount() {
    return false;
  }

  /**
   * Sets the listener for a port that goes down or a device that fails. It is called once, before
   * any other use.
   */
  void onFault(FaultListener listener);

  /** Closes the device and ends its threads. */
  void close();
}
