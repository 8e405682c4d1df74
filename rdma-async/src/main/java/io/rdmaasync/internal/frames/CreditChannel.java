package io.rdmaasync.internal.frames;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.engine.ChannelFactory.Host;
import io.rdmaasync.internal.monitor.LayerGauge;
import io.rdmaasync.internal.runtime.Milestone;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Opens a message channel, and takes it through its shutdown or failure. */
final class CreditChannel implements LayerGauge {
  private final ChannelState state;

  final Sender sender;
  final Receiver receiver;

  /** Succeeds after an orderly end, and fails with the cause of any other. */
  private final Milestone<Void> ended;

  /** Set if this end is to shut the queue pair down; otherwise it waits for the peer to. */
  private @Nullable Duration closeTimeout;

  private CreditChannel(Host host, ChannelOptions limits) {
    QueuePairOptions options = host.options();
    state = new ChannelState(host, Greeting.of(limits, options.receiveDepth()));
    ended = new Milestone<>(() -> "shutdown of " + state);
    long backlog = options.backlogLimit();
    sender = new Sender(this, state, backlog + options.sendDepth());
    receiver = new Receiver(this, state, backlog + options.receiveDepth());
  }

  static CreditChannel open(Host host, ChannelOptions options) {
    var channel = new CreditChannel(host, options);
    host.messages().monitor().attach(channel);
    channel.state.open(host, channel.receiver, channel::advance, channel::finish);
    return channel;
  }

  CompletableFuture<Void> shutdown(Duration timeout) {
    state.messages.monitor().noteEndIsWatched();
    synchronized (state) {
      closeTimeout = timeout;
      state.shuttingDown = true;
      if (state.sendRefusal == null) {
        state.sendRefusal =
            state.named(new RdmaException(Kind.CLOSED, "the message channel was shut down"));
      }
    }
    state.scheduleUnlessEnded(timeout, () -> fail(shutdownTimedOut(timeout)));

    advance();
    return ended.forUsers();
  }

  CompletableFuture<Void> shutdownOutput() {
    synchronized (state) {
      if (closeTimeout == null) {
        closeTimeout = FrameLink.PEER_DEADLINE;
      }
    }
    CompletableFuture<Void> sent = sender.halfClose();
    advance();
    return sent;
  }

  /** Sends what has become possible, and closes once both last frames have passed. */
  void advance() {
    sender.postFrames();
    if (!state.lastArrived) {
      return;
    }
    synchronized (state) {
      if (closeTimeout != null) {
        state.shutDownIfDone(closeTimeout);
      } else if (state.connectedByHand) {
        state.shutDownIfDone(FrameLink.PEER_DEADLINE);
      }
    }
  }

  /** Breaks the queue pair. */
  void fail(RdmaException fault) {
    state.fail(fault);
  }

  void adjustCounters(UnaryOperator<Reading> adjustment) {
    state.messages.monitor().attach(() -> adjustment.apply(read()));
  }

  @Override
  public Reading read() {
    synchronized (state) {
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
    synchronized (state) {
      why =
          state.endArrived
              ? "the peer has shut down too, but messages or other operations were still under way"
              : "the peer neither read to the end of the stream nor shut down";
    }
    return new RdmaException(
        Kind.TIMEOUT,
        "the message channel did not shut down in %d ms: %s".formatted(timeout.toMillis(), why));
  }

  private void finish(RdmaException queuePairCause) {
    RdmaException cause;
    boolean orderly;
    synchronized (state) {
      cause = state.causeOfEnd(queuePairCause);
      orderly =
          state.fault == null
              && state.endArrived
              && (state.lastArrived || queuePairCause.kind() == Kind.PEER_CLOSED);
    }
    sender.finish(cause);
    state.memory.close();
    if (orderly) {
      ended.complete(null);
    } else {
      ended.completeExceptionally(cause);
    }
    receiver.finish(cause);
  }
}
