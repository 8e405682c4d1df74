package io.rdmaasync.internal.frames;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.engine.ChannelFactory.Host;
import io.rdmaasync.internal.monitor.LayerGauge;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.RdmaFuture;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Opens a message channel, and takes it through its close, shutdown or failure. */
final class CreditChannel implements LayerGauge, Deliveries.Sender {
  /** Unread messages take heap, so the default window does not grow with the buffers. */
  private static final int DEFAULT_WINDOW_BYTES = 512 << 10;

  private final FrameLink link;
  private final Duration closeTimeout;
  final Sender sender;
  final Receiver receiver;

  /** Succeeds after an orderly end, and fails with the cause of any other. */
  private final Milestone<Void> ended;

  /** Fails if what was sent may not have arrived, unless the peer closed first. */
  private final Milestone<Void> delivered;

  /** Whether only the peer's last frame shows that this end's close has delivered. */
  private boolean needsProof;

  private CreditChannel(Host host, ChannelOptions limits) {
    QueuePairOptions options = host.options();
    int bound = limits.bufferBytes();
    int window =
        bound == ChannelOptions.defaults().bufferBytes() ? DEFAULT_WINDOW_BYTES : 4 * bound;
    link =
        new FrameLink(
            host,
            Greeting.of(
                Framing.MESSAGES, options.receiveDepth(), window, limits.maxMessageBytes()));
    link.buffers.setBounds(bound, bound, 2L * bound);
    closeTimeout = limits.closeTimeout();
    ended = new Milestone<>(() -> "shutdown of " + link);
    delivered = new Milestone<>(() -> "close of " + link);
    long backlog = options.backlogLimit();
    sender = new Sender(this, link, backlog + options.sendDepth());
    receiver = new Receiver(this, link, backlog + options.receiveDepth());
  }

  static CreditChannel open(Host host, ChannelOptions options) {
    var channel = new CreditChannel(host, options);
    host.messages().monitor().attach(channel);
    channel.link.open(host, channel.receiver, channel::advance, channel::finish);
    channel.link.deliverBeforeLeaving(channel);
    return channel;
  }

  CompletableFuture<Void> shutdown(Duration timeout) {
    try (var _ = link.lock.hold()) {
      sender.refuseFromNowOn("the message channel was shut down");
      link.shutDownWhenDone(timeout);
    }
    link.cancelAtEnd(LibraryThreads.schedule(() -> fail(shutdownTimedOut(timeout)), timeout));
    advance();
    return ended.forUsers();
  }

  CompletableFuture<Void> shutdownOutput() {
    CompletableFuture<Void> sent = sender.halfClose();
    advance();
    return sent;
  }

  /** Closes in order, and returns why sent messages may be lost, unless the user has aborted. */
  @Nullable RdmaException close() {
    boolean first;
    try (var _ = link.lock.hold()) {
      first = !link.closed;
      if (!link.isEstablished()) {
        abort();
      } else if (first && !link.stopped) {
        sender.refuseFromNowOn("the message channel was closed");
        link.shutDownWhenDone(closeTimeout);
        link.closeUnlessItMoves(closeTimeout, sender.outbox::bytes);
        needsProof = !link.messages.completionMeansDelivery() && sender.lastSend != null;
      }
      link.closed = true;
    }
    receiver.dropInput();
    advance();
    RdmaException loss = CloseOutcome.await(delivered.forUsers());
    return first && loss != null && loss.kind() != Kind.CLOSED ? loss : null;
  }

  @Override
  public CompletableFuture<?> beforeClose() {
    CompletableFuture<?> sent = beforeExit();
    if (!sent.isDone()) {
      // The peer may be on this device too, and waiting for room.
      receiver.dropInput();
    }
    return sent;
  }

  /** Waits for the sends so far. A layer on the channel has its own way to end. */
  @Override
  public CompletableFuture<?> beforeExit() {
    SendFuture last;
    Alarm watch;
    try (var _ = link.lock.hold()) {
      if (link.closed) {
        return delivered;
      }
      last = sender.lastSend;
      if (last == null
          || sender.hasSentAll()
          || !link.isEstablished()
          || receiver.listener != null) {
        return RdmaFuture.done();
      }
      watch = link.progress.watch(closeTimeout, sender.outbox::bytes, this::advance);
    }
    LibraryThreads.whenDone(last, (_, _) -> watch.cancel());
    advance();
    return last;
  }

  private void abort() {
    fail(new RdmaException(Kind.CLOSED, "the message channel was closed"));
  }

  /** Sends what has become possible, and closes once both last frames have passed. */
  void advance() {
    sender.postFrames();
    if (link.lastArrived) {
      try (var _ = link.lock.hold()) {
        link.shutDownIfDone();
      }
    }
  }

  /** Breaks the queue pair. */
  void fail(RdmaException fault) {
    link.fail(fault);
  }

  void adjustCounters(UnaryOperator<Reading> adjustment) {
    link.messages.monitor().attach(() -> adjustment.apply(read()));
  }

  @Override
  public Reading read() {
    try (var _ = link.lock.hold()) {
      Outbox outbox = sender.outbox;
      return new Reading(
          outbox.sends(),
          outbox.bytes(),
          outbox.progress(),
          receiver.hasReaders() ? 1 : 0,
          receiver.unreadMessages(),
          receiver.unreadBytes());
    }
  }

  private RdmaException shutdownTimedOut(Duration timeout) {
    String why;
    try (var _ = link.lock.hold()) {
      why =
          link.endArrived
              ? "the peer has shut down too, but messages or other operations were still under way"
              : "the peer neither closed nor shut down its end, as it must once it has replied";
    }
    return new RdmaException(
        Kind.TIMEOUT,
        "the message channel did not shut down in %d ms: %s".formatted(timeout.toMillis(), why));
  }

  private void finish(RdmaException cause) {
    boolean orderly;
    boolean nothingLost;
    try (var _ = link.lock.hold()) {
      boolean sentAll = sender.hasSentAll();
      orderly =
          !link.hasFailed()
              && sender.outbox.isEmpty()
              && link.endArrived
              && (link.lastArrived || cause.kind() == Kind.PEER_CLOSED);
      nothingLost = link.lastArrived || (sentAll && !needsProof && cause.kind() != Kind.TIMEOUT);
    }
    sender.finish(cause);
    reach(ended, orderly, cause);
    reach(delivered, nothingLost, cause);
    receiver.finish(cause);
  }

  private static void reach(Milestone<Void> milestone, boolean success, RdmaException cause) {
    if (success) {
      milestone.complete(null);
    } else {
      milestone.completeExceptionally(cause);
    }
  }
}
