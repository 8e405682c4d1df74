package io.rdmaasync.internal.rpc;

import io.rdmaasync.internal.monitor.LayerGauge.Reading;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Counts waiting calls for a connection's counters. Its owner's lock guards the changes, and any
 * thread may read.
 */
final class WaitingCount {
  private final AtomicLong calls = new AtomicLong();
  private final AtomicLong bytes = new AtomicLong();
  private final AtomicLong readingsWithoutStall = new AtomicLong();

  void add(int requestBytes) {
    change(1, requestBytes);
  }

  void remove(int requestBytes) {
    change(-1, -requestBytes);
  }

  private void change(int callCount, int byteCount) {
    calls.setRelease(calls.getPlain() + callCount);
    bytes.setRelease(bytes.getPlain() + byteCount);
  }

  /** Shows a server's calls that wait for their turn as unread messages. */
  Reading asUnread(Reading channel) {
    return new Reading(
        channel.waitingSends(),
        channel.waitingBytes(),
        channel.progress(),
        channel.waitingReceives(),
        channel.unreadMessages() + calls.get(),
        channel.unreadBytes() + bytes.get());
  }

  /**
   * Shows a client's calls that wait for room on the server as waiting sends. Handlers may take as
   * long as they like, so only the channel's own sends can count as a stall, which ends the
   * connection.
   */
  Reading asUnsent(Reading channel) {
    long otherProgress =
        channel.waitingSends() == 0
            ? readingsWithoutStall.incrementAndGet()
            : readingsWithoutStall.get();
    return new Reading(
        channel.waitingSends() + calls.get(),
        channel.waitingBytes() + bytes.get(),
        channel.progress() + otherProgress,
        channel.waitingReceives(),
        channel.unreadMessages(),
        channel.unreadBytes());
  }
}
