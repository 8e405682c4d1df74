package io.rdmaasync.internal.channel;

import io.rdmaasync.RdmaException;
import org.jspecify.annotations.Nullable;

/** What a channel's sender and receiver share, and the lock that guards all three. */
final class ChannelState {
  final Greeting own;

  /** Set when the peer's greeting has arrived. */
  @Nullable Credits credits;

  /** Why new sends fail. Once set, the end of the stream follows the sends that were taken. */
  @Nullable RdmaException refusal;

  /** Why this channel broke its queue pair, if it did. */
  @Nullable RdmaException fault;

  boolean endPosted;
  boolean endArrived;

  /** Whether the end that arrived was a half-close. */
  boolean peerGoesOnReceiving;

  /** Whether the user has called {@code shutdown}. */
  boolean shuttingDown;

  /** May be read without the lock. */
  volatile boolean lastArrived;

  boolean lastPosted;

  ChannelState(Greeting own) {
    this.own = own;
  }
}
