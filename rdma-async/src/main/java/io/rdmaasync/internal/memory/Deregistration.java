package io.rdmaasync.internal.memory;

import io.rdmaasync.internal.provider.ProviderRegion;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Takes memory back from a device, or keeps it allocated for good if the device refuses. */
public final class Deregistration {
  /** The garbage collector frees a direct buffer or an automatic arena that nothing refers to. */
  private static final Queue<MemorySegment> STILL_REGISTERED = new ConcurrentLinkedQueue<>();

  private Deregistration() {}

  /** Closes the region of a segment, and passes on the device's refusal. */
  public static void close(ProviderRegion region, MemorySegment segment) {
    try {
      region.close();
    } catch (RuntimeException e) {
      STILL_REGISTERED.add(segment);
      throw e;
    }
  }
}
