package io.rdmaasync;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.Optional;

/**
 * One call, as its {@link CallHandler} sees it. Any thread may use it.
 *
 * <p>A call takes one answer: a {@code reply} or a {@link #fail}. The handler must give it before
 * it returns, unless it has called {@link #replyLater}. When {@code reply} returns, the reply's
 * memory may be changed or closed. An answer to a call that {@link #isCancelled} is dropped. A
 * reply above {@link #maxReplyBytes()} is not sent: the call fails as {@code TOO_LARGE}, and the
 * caller learns the size needed. Only the handler's own thread waits for a transfer. A reply from
 * any other thread is copied and returns at once, so an event loop or a stage may give it.
 */
public interface Call {
  /**
   * Returns the request as an array that the handler may change and keep. It is the same array each
   * time.
   *
   * @throws IllegalStateException as {@link #copyRequest} does
   */
  byte[] requestBytes();

  /** Returns a view of {@link #requestBytes()}. */
  default MemorySegment request() {
    return MemorySegment.ofArray(requestBytes());
  }

  /** Returns the request's length in bytes. */
  int requestLength();

  /**
   * Fills {@code target} with the request's bytes from {@code offset} on. For a large request from
   * registered memory, this spares the copy into an array that {@link #requestBytes()} makes.
   *
   * @throws IndexOutOfBoundsException if the request does not have that many bytes
   * @throws IllegalStateException if the call is over and its handler has returned, unless {@link
   *     #requestBytes()} was called before that
   */
  void copyRequest(int offset, MemorySegment target);

  /** Returns the time until the caller's deadline, which is zero once that has passed. */
  Optional<Duration> timeLeft();

  /**
   * Returns whether nobody waits for the answer any more: the caller cancelled, the deadline
   * passed, the connection was lost or the server was closed.
   */
  boolean isCancelled();

  /**
   * Runs the action on a background thread once the call {@link #isCancelled}, which may be at
   * once. It never runs if the call is answered first.
   */
  void onCancel(Runnable action);

  /** Returns the largest reply that both the caller and this server take. */
  int maxReplyBytes();

  /**
   * Returns the caller's connection, for its {@link QueuePair#connection() address and user data}
   * and its attachment. Closing it drops that client. Its message channel belongs to the server.
   */
  QueuePair queuePair();

  /** Replies with no bytes. */
  default void reply() {
    reply(new byte[0]);
  }

  /** Behaves like {@link #reply(MemorySegment)}. */
  default void reply(byte[] reply) {
    reply(MemorySegment.ofArray(reply));
  }

  /**
   * Replies with a copy of any bytes.
   *
   * @throws IllegalArgumentException if they are more than 1 GiB
   * @throws IllegalStateException if the call has an answer already
   */
  void reply(MemorySegment reply);

  /**
   * Replies with registered memory of the connection's domain, which needs no remote access. If it
   * is large and the caller gave a buffer or takes a lease, the handler's own thread writes it
   * there without a copy. It waits for that write, and an interrupt does not end the wait, since
   * the device is reading the memory.
   *
   * @throws IllegalArgumentException if it is of another domain, or more than 1 GiB
   * @throws IllegalStateException if the call has an answer already
   * @throws RdmaException as {@code CLOSED} if the memory is
   */
  void reply(MemorySlice reply);

  /**
   * Replies with a range of a file, and leaves the file open and at its position. The calling
   * thread reads it. If the reply is large and the caller gave a buffer or takes a lease, the
   * handler's own thread reads it straight into registered memory, a piece at a time.
   *
   * @throws IOException if the file cannot be read, or ends too early. The call then has no answer
   *     yet, and the caller's buffer may hold a part of the range.
   * @throws IllegalArgumentException if a number is negative, or the range is more than 1 GiB
   * @throws IllegalStateException if the call has an answer already
   */
  void reply(FileChannel file, long position, long length) throws IOException;

  /**
   * Fails the call as {@code HANDLER_FAILED}. The caller finds the first 1,024 bytes of the text in
   * {@link CallException#handlerError()}.
   *
   * @throws IllegalStateException if the call has an answer already
   */
  void fail(String text);

  /**
   * Lets the handler return before the call is answered. The call counts as running until some
   * thread answers it, or it is cancelled.
   *
   * @throws IllegalStateException if the handler has returned
   */
  void replyLater();
}
