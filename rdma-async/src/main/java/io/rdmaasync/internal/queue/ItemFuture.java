package io.rdmaasync.internal.queue;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A call that takes one item from a queue. It is matched with its item under its owner's lock and
 * finished outside, and whoever tries to cancel it in between delivers the item instead. So if
 * cancelling succeeds, the item stays for the next call.
 */
final class ItemFuture<T> extends PendingCall<T> {
  private final ItemQueue<T> queue;

  /** The item or failure that it was matched with. The owner's lock guards it. */
  @Nullable Object outcome;

  boolean withdrawn;

  /** The later calls of the same thread that have stepped out of line with this one. */
  List<ItemFuture<T>> followers = List.of();

  final long caller = Thread.currentThread().threadId();

  ItemFuture(ItemQueue<T> queue) {
    this.queue = queue;
  }

  @Override
  protected String describe() {
    return "recv on " + queue.owner;
  }

  @Override
  protected QueueLane lane() {
    return queue.source.lane();
  }

  @Override
  protected boolean takesAnItem() {
    return true;
  }

  @Override
  protected void reconsider() {
    Object matched = queue.reconsider(this);
    if (matched != null && !hasResult()) {
      finish(matched);
    }
  }

  @Override
  protected boolean onGiveUp() {
    Object matched = queue.withdraw(this);
    if (matched != null) {
      finish(matched);
    }
    return matched == null;
  }
}
