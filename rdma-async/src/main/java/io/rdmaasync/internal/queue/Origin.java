package io.rdmaasync.internal.queue;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * Where a failure happened.
 *
 * @param name the queue pair's name, which ends the message
 * @param peer the peer's addresses, for {@link io.rdmaasync.RdmaException#peer}
 */
public record Origin(@Nullable String name, @Nullable String peer) implements Serializable {
  /** For what belongs to no queue pair. */
  public static final Origin NONE = new Origin(null, null);
}
