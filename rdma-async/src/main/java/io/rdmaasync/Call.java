package io.rdmaasync;

import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;

/**
 * One call, as its {@link CallHandler} sees it. It is valid until the handler returns, or the
 * device closes.
 *
 * <p>A call takes one reply. When {@code reply} returns, the reply's memory may be changed or
 * closed. A reply that the caller no longer waits for is dropped. One that is above {@link
 * #maxReplyBytes()} is not sent: the call fails for the caller, who learns the size needed. A stage
 * on the CQ poller cannot wait for a transfer, so a reply from there is always copied.
 */
public interface Call {
  /**
   * Returns the request, without a copy. The handler may change it and reply with a part of it.
   * Once the handler has returned, its memory may hold another client's request.
   */
  MemorySegment request();

  /** Returns the request as an array that the handler may keep. It may or may not be a copy. */
  byte[] requestBytes();

  /** Returns the time until the caller's deadline, which is zero once that has passed. */
  Optional<Duration> timeLeft();

  /** Returns the largest reply that both the caller and this server take. */
  int maxReplyBytes();

  /**
   * Returns the caller's connection, for its {@link QueuePair#connection() address and user data}
   * and its attachment. Closing it drops that client. Its message channel belongs to the server.
   */
  QueuePair queuePair();

  /** Does {@link #reply(MemorySegment)}. */
  default void reply(byte[] reply) {
    reply(MemorySegment.ofArray(reply));
  }

  /**
   * Replies with a copy of any bytes.
   *
   * @throws IllegalArgumentException if they are more than {@link CallOptions#maxBodyBytes()}
   * @throws IllegalStateException if the call has a reply already
   */
  void reply(MemorySegment reply);

  /**
   * Replies with registered memory of the connection's domain, which needs no remote access. If it
   * is large and the caller gave a buffer, it is written there without a copy. This waits for that
   * write, and an interrupt does not end the wait, since the device is reading the memory.
   *
   * @throws IllegalArgumentException if it is of another domain, or more than {@link
   *     CallOptions#maxBodyBytes()}
   * @throws IllegalStateException if the call has a reply already
   * @throws RdmaException as {@code CLOSED} if the memory is
   */
  void reply(MemorySlice reply);
}
