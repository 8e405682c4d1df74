package io.rdmaasync.internal.rpc;

import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.PolledFuture;
import io.rdmaasync.internal.queue.QueueLane;
import org.jspecify.annotations.Nullable;

/**
 * The server's question for a place to write a reply to. It yields null if the reply is to be
 * copied. The connection's lock guards it.
 */
final class ReplyTarget extends PolledFuture<@Nullable RemoteMemory> {
  private final ServerConnection connection;
  private final int length;
  private final Deadlines.Deadline deadline;
  private boolean decided;

  /**
   * If the client gives no target within the stall time-out, the reply is copied. A client that
   * does not read the copy either loses its connection.
   */
  ReplyTarget(ServerConnection connection, int length) {
    this.connection = connection;
    this.length = length;
    long patience = CallChannel.stallTimeout(connection.server.options).toNanos();
    deadline = connection.deadlines.add(patience, this::giveUp);
  }

  @Override
  protected QueueLane lane() {
    return connection.channel.lane();
  }

  void onGrant(@Nullable RemoteMemory target, Finisher finisher) {
    if (target != null && target.length() != length) {
      throw FrameFormat.malformed(
          "it gave %d bytes for a reply of %d".formatted(target.length(), length));
    }
    if (!decided) {
      finisher.add(this, target);
      decided = true;
      connection.deadlines.remove(deadline);
    }
  }

  void giveUp() {
    if (!decided) {
      finish(null);
      decided = true;
      connection.deadlines.remove(deadline);
    }
  }
}
