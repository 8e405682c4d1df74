package io.rdmaasync;

import java.time.Duration;

/**
 * A snapshot of the work of a queue pair, poller or device. Its values are read one after another.
 * With a {@link MessageChannel} or {@link ByteStream}, an operation is one frame on the wire, and
 * not one message or write. A poller gives zero for the times, and for what waits in channels and
 * streams.
 */
public interface Counters {
  /** Returns the operations that succeeded. Each operation of a batch counts. */
  long operations();

  /** Returns the bytes that those operations sent, received, wrote and read. */
  long bytes();

  /** Returns the operations and batches that wait for room on the device. */
  long backlog();

  /**
   * Returns the operations that failed, except as {@link RdmaException.Kind#CLOSED} or {@link
   * RdmaException.Kind#PEER_CLOSED}. So a connection that closes in order adds none.
   */
  long errors();

  /** Returns the sends, writes, reads and atomics that the device holds now. */
  long sendsInFlight();

  /** Returns the receives that the device holds now. An idle connection has them too. */
  long receivesInFlight();

  /** Returns the sends that wait in a message channel or stream until the peer has room. */
  long waitingSends();

  /** Returns the bytes that wait in a message channel or stream until the peer has room. */
  long waitingBytes();

  /** Returns the messages that have arrived on a message channel, and wait for {@code recv()}. */
  long unreadMessages();

  /** Returns the bytes that have arrived on a message channel or stream, and wait to be read. */
  long unreadBytes();

  /**
   * Returns how long there has been something to send, and none of it has moved. It is sampled, so
   * it may be up to a second too short.
   */
  Duration stalledFor();

  /**
   * Returns how long ago an operation last succeeded here, sampled in the same way. The peer's
   * reads and writes do not count, since this end is not told of them.
   */
  Duration idleFor();
}
