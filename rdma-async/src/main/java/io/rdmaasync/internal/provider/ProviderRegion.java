package io.rdmaasync.internal.provider;

/** A registered memory region. Requests name its bytes by their addresses in this process. */
public interface ProviderRegion {
  int localKey();

  int remoteKey();

  /**
   * Revokes both keys. On return the device no longer touches the memory. Posted requests may still
   * name the region; they then complete with an error.
   */
  void close();
}
