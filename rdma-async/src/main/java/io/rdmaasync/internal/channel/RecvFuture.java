package io.rdmaasync.internal.channel;

import io.rdmaasync.internal.queue.WaitPolicy;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A call of {@code recv}. It is matched with its message under the channel's lock and finished
 * outside, and whoever tries to cancel it in between delivers the message instead.
 */
final class RecvFuture extends PendingCall<Optional<byte[]>> {
  private final Receiver receiver;

  /** Set when the call has been matched. The channel's lock guards it. */
  byte @Nullable [] message;

  RecvFuture(Receiver receiver) {
    this.receiver = receiver;
  }

  @Override
  protected WaitPolicy waitPolicy() {
    return receiver.waitPolicy;
  }

  @Override
  protected boolean onGiveUp() {
    byte[] matched = receiver.withdraw(this);
    if (matched != null) {
      finish(Optional.of(matched));
    }
    return matched == null;
  }
}
