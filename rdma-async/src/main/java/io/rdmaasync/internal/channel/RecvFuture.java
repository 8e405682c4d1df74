package io.rdmaasync.internal.channel;

import io.rdmaasync.internal.base.RdmaFuture;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A call of {@code recv}. It is matched with its message under the channel's lock and finished
 * outside, and whoever tries to cancel it in between delivers the message instead.
 */
final class RecvFuture extends RdmaFuture<Optional<byte[]>> {
  private final Object lock;
  private byte @Nullable [] message;
  private boolean givenUp;

  RecvFuture(Object lock) {
    this.lock = lock;
  }

  /** Takes the message, unless the caller has given up. The lock must be held. */
  boolean claim(byte[] next) {
    if (!givenUp) {
      message = next;
    }
    return !givenUp;
  }

  /** Finishes with the message that was claimed or, without one, with the end of the stream. */
  void deliver() {
    super.complete(Optional.ofNullable(message));
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    return giveUp() && super.cancel(mayInterruptIfRunning);
  }

  @Override
  public boolean complete(Optional<byte[]> value) {
    return giveUp() && super.complete(value);
  }

  @Override
  public boolean completeExceptionally(Throwable failure) {
    return giveUp() && super.completeExceptionally(failure);
  }

  private boolean giveUp() {
    synchronized (lock) {
      if (message == null) {
        givenUp = true;
        return true;
      }
    }
    deliver();
    return false;
  }
}
