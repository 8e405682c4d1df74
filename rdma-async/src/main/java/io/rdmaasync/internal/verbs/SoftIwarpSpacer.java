package io.rdmaasync.internal.verbs;

import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Verbs;

/**
 * An unused completion queue that keeps real queues from an offset that Soft-iWARP cannot map.
 *
 * <p>The kernel gives each queue the lowest free offset at which to map it. Soft-iWARP's driver
 * takes the offset 0x90000 to mean that there is none, so it cannot create a queue that lands
 * there, however often it tries. This queue is a context's first, and reaches past that offset.
 */
final class SoftIwarpSpacer {
  /** At 32 bytes each, the entries take 1 MiB, which does not count as locked memory. */
  private static final int ENTRIES = 1 << 15;

  /** The {@code ibv_cq}, or 0 on any other device. */
  private final long handle;

  SoftIwarpSpacer(DeviceContext device) {
    try {
      handle = device.isSoftIwarp() ? Verbs.createCq(device.handle(), ENTRIES, 0, 0, 0) : 0;
    } catch (ErrnoException e) {
      throw Failures.of("create a completion queue on " + device.name(), e);
    }
  }

  void close() {
    if (handle != 0) {
      Failures.release("destroy a completion queue", () -> Verbs.destroyCq(handle));
    }
  }
}
