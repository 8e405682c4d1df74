package io.rdmaasync.internal.frames;

import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.engine.ChannelFactory.Host;
import org.jspecify.annotations.Nullable;

/** What a channel's sender and receiver share, and the lock that guards all three. */
final class ChannelState extends FrameLink {
  /** Why new sends fail. Once set, the end of the stream follows the sends that were taken. */
  @Nullable RdmaException sendRefusal;

  /** Whether the end that arrived was a half-close. */
  boolean peerHalfClosed;

  /** Whether the user has called {@code shutdown}. */
  boolean shuttingDown;

  ChannelState(Host host, Greeting own) {
    super(host, own, (long) own.receives() * own.frameBytes());
  }

  static boolean canHalfClose(Greeting peer) {
    return peer.version() >= Greeting.HALF_CLOSE_VERSION;
  }
}
