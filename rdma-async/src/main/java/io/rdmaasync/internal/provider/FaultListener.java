package io.rdmaasync.internal.provider;

import io.rdmaasync.RdmaException;

/**
 * Is told of an error that no completion reports. It must not block, and any thread may call it.
 */
@FunctionalInterface
public interface FaultListener {
  void onFault(RdmaException cause);
}
