package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.measure.Payload;

/** What carries the messages of a {@link BandwidthPass} between this end and one peer. */
interface PeerLink {
  /** Returns this end's workers for a pass whose messages have this content. */
  WorkerGroup initiators(Payload payload);

  /** Returns the workers that take the peer's sends, each until the pass ends for it. */
  WorkerGroup receivers(Payload payload);

  /** Waits until all that was sent has arrived, and returns false if that was known already. */
  boolean awaitDelivery();

  /** Does what must follow the initiators' work, outside the measured time. */
  default void endPass(PassTotals done) {}

  /** Fails the run if it is known that a message of the peer's workers is missing. */
  default void requireAll(PassTotals sent) {}
}
