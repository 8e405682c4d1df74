package io.rdmaasync.internal.connect;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.Descriptors;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.PrintableText;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SpinLock;
import io.rdmaasync.internal.runtime.StackRoom;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The connector of every protocol.
 *
 * <p>Each future has a <em>dial</em>: an attempt, and then its connection. When nobody waits for
 * the future any more, its dial is <em>left</em>. It goes on, and belongs to whichever comes next:
 * another wait on that future, or a new {@link #connect}. A connection that stays left is closed. A
 * future that has lost its dial in either way starts another if it is wanted again.
 */
public final class DefaultConnector implements Connector {
  private static final Descriptors.FirstUse FIRST_CONNECT = new Descriptors.FirstUse();

  /** How long a connection that nobody waits for is kept. */
  private static final Duration KEPT_FOR = Duration.ofSeconds(5);

  /** Guards the left dials, and the fields of all dials and futures. */
  private final SpinLock lock = new SpinLock();

  private final SequencedSet<Dial> left = new LinkedHashSet<>();
  private final ConnectionParameters parameters;
  private final InetSocketAddress address;

  public DefaultConnector(
      ProtectionDomain domain, InetSocketAddress address, ConnectionOptions options) {
    Protocols.check(options);
    this.parameters = new ConnectionParameters(requireNonNull(domain, "domain"), options);
    this.address = requireNonNull(address, "address");
  }

  @Override
  public CompletableFuture<QueuePair> connect() {
    StackRoom.forNestedCalls();
    try {
      FIRST_CONNECT.check();
      Shortage.requireHeap();
    } catch (RdmaException e) {
      return RdmaFuture.failed(e);
    }
    var future = new Connect();
    future.reconsider();
    return future;
  }

  private final class Connect extends ConnectionClaim<QueuePair> {
    private @Nullable Dial dial;

    /** When it took over another future's dial, whose deadline is earlier than its own. */
    private @Nullable Long inheritedAt;

    Connect() {
      super(lock, () -> "connect to " + PrintableText.of(address));
    }

    @Override
    @Nullable Runnable stepIn() {
      if (dial == null && left.isEmpty()) {
        return startDial(parameters.options().connectTimeout());
      }
      if (dial == null) {
        inheritedAt = System.nanoTime();
        dial = left.getFirst();
        dial.owner.dial = null;
        dial.owner = this;
      }
      left.remove(dial);
      if (dial.made != null) {
        match(dial.made);
      }
      return null;
    }

    private Runnable startDial(Duration timeout) {
      var started = new Dial(this, Attempt.within(timeout));
      inheritedAt = null;
      dial = started;
      return started::start;
    }

    @Override
    void stepOut() {
      if (dial != null && !dial.failed) {
        left.add(dial);
      }
    }

    @Override
    @Nullable Runnable leave() {
      Dial own = dial;
      if (own == null) {
        return null;
      }
      left.remove(own);
      dial = null;
      return own::abandon;
    }
  }

  private final class Dial {
    private final Attempt attempt;
    private Connect owner;
    private volatile @Nullable QueuePair made;
    private boolean failed;

    Dial(Connect owner, Attempt attempt) {
      this.owner = owner;
      this.attempt = attempt;
    }

    void start() {
      attempt.onFailure(cause -> LibraryThreads.prompt().execute(() -> fail(cause)));
      attempt.run(
          () -> {
            QueuePair queuePair = transport().connect(address, parameters, attempt).queuePair();
            if (!attempt.succeed() || !offer(queuePair)) {
              queuePair.close();
            }
          });
    }

    /** Returns false if no future can take the connection any more. */
    private boolean offer(QueuePair queuePair) {
      Connect future;
      boolean wanted;
      try (var _ = lock.hold()) {
        future = owner;
        if (!equals(future.dial)) {
          return false;
        }
        made = queuePair;
        wanted = future.isWanted();
        if (wanted) {
          left.remove(this);
          future.match(queuePair);
        } else {
          left.add(this);
        }
      }
      if (wanted) {
        future.finish();
      } else {
        var _ = LibraryThreads.schedule(this::expire, KEPT_FOR);
      }
      return true;
    }

    private void expire() {
      try (var _ = lock.hold()) {
        if (!left.remove(this)) {
          return;
        }
        owner.dial = null;
      }
      abandon();
    }

    private void abandon() {
      QueuePair queuePair = made;
      if (queuePair != null) {
        LibraryThreads.prompt().execute(queuePair::close);
      } else {
        attempt.fail(new RdmaException(Kind.CLOSED, "connect() was given up"));
      }
    }

    private void fail(RdmaException cause) {
      Connect future;
      Runnable again = null;
      try (var _ = lock.hold()) {
        future = owner;
        if (!equals(future.dial)) {
          return;
        }
        failed = true;
        left.remove(this);
        if (future.inheritedAt != null) {
          long spent = System.nanoTime() - future.inheritedAt;
          again = future.startDial(parameters.options().connectTimeout().minusNanos(spent));
          if (!future.isWanted()) {
            future.stepOut();
          }
        }
      }
      if (again != null) {
        again.run();
      } else {
        future.completeExceptionally(new Failure(PrintableText.of(address), cause));
      }
    }
  }

  private Transport transport() {
    try {
      return Protocols.choose(parameters.domain().device().info(), parameters.options());
    } catch (IllegalArgumentException e) {
      throw new RdmaException(Kind.UNSUPPORTED, ErrorText.of(e), e);
    }
  }

  @Override
  public String toString() {
    return "Connector to " + PrintableText.of(address);
  }

  /** An attempt's failure, with the peer's name. */
  private static final class Failure extends RdmaException {
    private static final long serialVersionUID = 1;

    private final String peer;

    Failure(String peer, RdmaException cause) {
      super(
          cause.kind(), "cannot connect to " + peer + ": " + cause.getMessage(), cause.getCause());
      this.peer = peer;
      setStackTrace(cause.getStackTrace());
    }

    @Override
    public Optional<String> operation() {
      return Optional.of("connect");
    }

    @Override
    public Optional<String> peer() {
      return Optional.of(peer);
    }
  }
}
