package io.rdmaasync.internal.channel;

import static java.util.Objects.requireNonNullElse;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.FutureViews;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.engine.ChannelFactory.Host;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A message channel's life: its memory, its start, and its orderly or sudden end. */
final class CreditChannel {
  /** How long the peer has for what needs no action by its user. */
  private static final Duration PEER_DEADLINE = Duration.ofSeconds(30);

  private final QueuePair raw;
  private final Consumer<RdmaException> abort;
  private final ChannelState state;
  private final MemoryRegion memory;

  final Sender sender;
  final Receiver receiver;

  /** Succeeds after an orderly end, and fails with the cause of any other. */
  private final CompletableFuture<Void> ended = new CompletableFuture<>();

  /** Set if this end is to shut the queue pair down; otherwise it waits for the peer to. */
  private @Nullable Duration closeWithin;

  private boolean closing;

  private CreditChannel(Host host, ChannelOptions limits) {
    raw = host.raw();
    abort = host.abort();
    QueuePairOptions options = host.options();
    Greeting own = Greeting.of(limits, options.receiveDepth());
    state = new ChannelState(own);
    memory = raw.domain().allocate(2L * own.receives() * own.frameBytes());
    long backlog = options.backlogLimit();
    sender =
        new Sender(
            this, state, host.messages(), buffers(own.receives()), backlog + options.sendDepth());
    receiver = new Receiver(this, state, host.messages(), backlog + options.receiveDepth());
  }

  static CreditChannel open(Host host, ChannelOptions options) {
    var channel = new CreditChannel(host, options);
    channel.receiver.start(channel.buffers(0));
    LibraryThreads.whenDone(
        channel.raw.closed().thenCombine(channel.receiver.drained, (why, _) -> why),
        (why, _) -> LibraryThreads.prompt().execute(() -> channel.finish(why)));
    var _ = host.established().thenAccept(channel::establish);
    return channel;
  }

  CompletableFuture<Void> shutdown(Duration timeout) {
    synchronized (state) {
      closeWithin = timeout;
      state.shuttingDown = true;
      if (state.refusal == null) {
        state.refusal = new RdmaException(Kind.CLOSED, "the message channel was shut down");
      }
    }
    Future<?> deadline = LibraryThreads.schedule(() -> fail(shutdownTimedOut(timeout)), timeout);
    LibraryThreads.whenDone(ended, (_, _) -> deadline.cancel(false));

    advance();
    return FutureViews.following(ended);
  }

  CompletableFuture<Void> shutdownOutput() {
    synchronized (state) {
      if (closeWithin == null) {
        closeWithin = PEER_DEADLINE;
      }
    }
    CompletableFuture<Void> sent = sender.halfClose();
    advance();
    return sent;
  }

  /** Sends what has become possible, and closes once both last frames have passed. */
  void advance() {
    sender.pump();
    if (!state.lastArrived) {
      return;
    }
    synchronized (state) {
      Duration timeout = closeWithin;
      if (timeout != null && !closing && state.lastPosted) {
        LibraryThreads.prompt()
            .execute(
                () -> {
                  var _ = raw.shutdown(timeout);
                });
        closing = true;
      }
    }
  }

  /** Breaks the queue pair. */
  void fail(RdmaException fault) {
    synchronized (state) {
      if (state.fault == null) {
        state.fault = fault;
      }
    }
    abort.accept(fault);
  }

  /** Starts the wait for the peer's greeting. */
  void expectGreeting() {
    if (state.credits == null) {
      Future<?> deadline = LibraryThreads.schedule(this::requireGreeting, PEER_DEADLINE);
      LibraryThreads.whenDone(ended, (_, _) -> deadline.cancel(false));
    }
  }

  private void requireGreeting() {
    synchronized (state) {
      if (state.credits != null) {
        return;
      }
    }
    fail(
        new RdmaException(
            Kind.PROTOCOL,
            "the peer sent no message channel's greeting in %d s; connect both ends withMessageChannel"
                .formatted(PEER_DEADLINE.toSeconds())));
  }

  private void establish(boolean initiator) {
    boolean byHand = raw.connection().peerAddress().isEmpty();
    synchronized (state) {
      sender.establish(initiator, byHand);
      if (byHand && closeWithin == null) {
        // Nothing would tell this end that the peer has closed.
        closeWithin = PEER_DEADLINE;
      }
      if (!initiator) {
        expectGreeting();
      }
    }
    advance();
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

  private void finish(RdmaException closedFor) {
    RdmaException cause;
    boolean orderly;
    synchronized (state) {
      cause = requireNonNullElse(state.fault, closedFor);
      orderly =
          state.fault == null
              && state.endArrived
              && (state.lastArrived || closedFor.kind() == Kind.PEER_CLOSED);
    }
    sender.finish(cause);
    memory.close();
    if (orderly) {
      ended.complete(null);
    } else {
      ended.completeExceptionally(cause);
    }
    receiver.finish(cause);
  }

  /** Returns the buffers of one direction. */
  private List<MemorySlice> buffers(int first) {
    int bytes = state.own.frameBytes();
    return IntStream.range(first, first + state.own.receives())
        .mapToObj(index -> memory.slice((long) index * bytes, bytes))
        .toList();
  }
}
