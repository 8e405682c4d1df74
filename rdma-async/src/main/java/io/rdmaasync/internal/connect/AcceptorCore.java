package io.rdmaasync.internal.connect;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionRequest;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.PrintableText;
import io.rdmaasync.internal.runtime.SilentPeers;
import io.rdmaasync.internal.runtime.SpinLock;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/**
 * What the acceptors of all protocols share. A transport takes each peer through three steps:
 *
 * <ol>
 *   <li>{@link #arrive} starts its attempt, within the limit on handshakes. Until it has made its
 *       request the peer is <em>silent</em>, and gives way to a new one if that lasts ({@link
 *       SilentPeers}). It is silent again during each later {@link #awaitPeer}.
 *   <li>{@link #admit} checks that the accept queue has room, and asks the user's admission hook.
 *   <li>{@link #deliver} finishes the handshake, and puts the connection into the accept queue.
 * </ol>
 */
public final class AcceptorCore {
  private final SpinLock lock = new SpinLock();
  private final Supplier<ProtectionDomain> domain;
  private final ConnectionOptions options;
  private final AcceptQueue<?> queue;

  /**
   * Peers that made no request have a log limit of their own, so that they cannot crowd out the
   * others.
   */
  private final FailureLog silentPeerLog = new FailureLog();

  private final FailureLog requestLog = new FailureLog();

  private final SequencedSet<Attempt> inProgress = new LinkedHashSet<>();

  /** The handshakes in progress that wait for their peer. */
  private final SilentPeers<Attempt> silent;

  /** The handshakes in progress whose peer has made its request. */
  private final SequencedSet<Attempt> requested = new LinkedHashSet<>();

  private boolean closed;

  /** The supplier throws if the acceptor has no device, and so takes plain TCP alone. */
  AcceptorCore(Supplier<ProtectionDomain> domain, ConnectionOptions options, AcceptQueue<?> queue) {
    this.domain = domain;
    this.options = options;
    this.queue = queue;
    // A silent peer may keep a newcomer waiting for this long, which leaves it time to connect.
    Duration patience = options.connectTimeout().dividedBy(3);
    this.silent = new SilentPeers<>(options.maxHandshakes(), patience);
  }

  ConnectionOptions options() {
    return options;
  }

  /** Returns the acceptor's own domain and options. */
  public ConnectionParameters parameters() {
    return new ConnectionParameters(domain.get(), options);
  }

  /** Starts a new peer's attempt, which has already failed if there is no room. It never blocks. */
  public Attempt arrive(InetSocketAddress peer) {
    var attempt = Attempt.within(options.connectTimeout());
    attempt.onFailure(cause -> failed(attempt, peer, cause));
    if (!makeRoom() || !enter(attempt)) {
      attempt.fail(refusal());
    }
    return attempt;
  }

  private boolean enter(Attempt attempt) {
    try (var _ = lock.hold()) {
      if (closed || !hasRoom()) {
        return false;
      }
      inProgress.add(attempt);
      silent.add(attempt, System.nanoTime());
      return true;
    }
  }

  boolean hasRoom() {
    try (var _ = lock.hold()) {
      return inProgress.size() < options.maxHandshakes();
    }
  }

  private RdmaException refusal() {
    try (var _ = lock.hold()) {
      return closed
          ? AcceptQueue.closedError()
          : new RdmaException(
              Kind.REJECTED,
              "the acceptor is busy: %d handshakes are in progress (maxHandshakes); try again later"
                  .formatted(options.maxHandshakes()));
    }
  }

  /** Returns whether a newcomer fits, after dropping a peer that has been silent for too long. */
  boolean makeRoom() {
    Attempt oldest;
    try (var _ = lock.hold()) {
      if (hasRoom()) {
        return true;
      }
      oldest = silent.takeOverdue(System.nanoTime());
      if (oldest == null) {
        return false;
      }
      inProgress.remove(oldest);
    }
    oldest.fail(gaveWay());
    return true;
  }

  private static RdmaException gaveWay() {
    return new RdmaException(
        Kind.REJECTED,
        "the connector was silent until the acceptor needed the room (maxHandshakes)");
  }

  /** Runs a step that waits for a peer that has been admitted, which is silent meanwhile. */
  void awaitPeer(Attempt attempt, Runnable step) {
    try (var _ = lock.hold()) {
      if (inProgress.contains(attempt)) {
        silent.add(attempt, System.nanoTime());
      }
    }
    step.run();
    try (var _ = lock.hold()) {
      if (!silent.noteAnswer(attempt, System.nanoTime())) {
        throw gaveWay();
      }
    }
  }

  /**
   * Ends half of the handshakes, so that the others can finish: the oldest peers that have made no
   * request, and then the newest. Returns whether it ended any.
   *
   * @param roundUp whether a lone handshake is ended too
   */
  boolean endHalfOfHandshakes(RdmaException reason, boolean roundUp) {
    var attempts = new ArrayList<Attempt>();
    try (var _ = lock.hold()) {
      attempts.addAll(inProgress);
      attempts.removeAll(requested);
      attempts.addAll(requested.reversed());
    }
    int count = (attempts.size() + (roundUp ? 1 : 0)) / 2;
    attempts.subList(0, count).forEach(attempt -> attempt.fail(reason));
    return count > 0;
  }

  /** Returns whether a peer that has made its request is still being connected. */
  boolean hasRequests() {
    try (var _ = lock.hold()) {
      return !requested.isEmpty();
    }
  }

  private void failed(Attempt attempt, InetSocketAddress peer, RdmaException cause) {
    boolean hadAsked;
    boolean closing;
    try (var _ = lock.hold()) {
      inProgress.remove(attempt);
      silent.remove(attempt);
      hadAsked = requested.remove(attempt);
      closing = closed;
    }
    // Port scans and health checks connect, and then go or say nothing.
    boolean routine = !hadAsked && (cause.kind() == Kind.PEER_LOST || cause.kind() == Kind.TIMEOUT);
    String what = "A connection from " + PrintableText.of(peer) + " failed";
    if (closing || routine) {
      FailureLog.debug(what, cause);
    } else {
      (hadAsked ? requestLog : silentPeerLog).warn(what, cause);
    }
  }

  /**
   * Decides on a peer's request, and blocks for as long as the hook takes.
   *
   * @throws RdmaException if the peer is turned away
   */
  public ConnectionParameters admit(
      Attempt attempt, InetSocketAddress peer, List<X509Certificate> chain, byte[] userData) {
    ConnectionParameters parameters = parameters();
    Admission admission = decide(attempt, new Request(peer, chain, userData));
    ConnectionOptions own =
        admission.beforeConnect().map(options::withBeforeConnect).orElse(options);
    return new ConnectionParameters(
        admission.domain().orElse(parameters.domain()),
        own.withQueuePair(admission.queuePair().orElse(own.queuePair()))
            .withUserData(admission.userData().orElseGet(own::userData)));
  }

  /** Does {@link #admit} for a peer that speaks plain TCP, and so has shown only its address. */
  void admitPlain(Attempt attempt, InetSocketAddress peer) {
    var _ = decide(attempt, new Request(peer, List.of(), new byte[0]));
  }

  private Admission decide(Attempt attempt, ConnectionRequest request) {
    try (var _ = lock.hold()) {
      if (!silent.remove(attempt)) {
        throw refusal();
      }
      requested.add(attempt);
    }
    queue.checkRoom();
    Admission admission = ask(attempt, request);
    if (admission.rejection().isPresent()) {
      throw new RdmaException(Kind.REJECTED, admission.rejection().get());
    }
    return admission;
  }

  private Admission ask(Attempt attempt, ConnectionRequest request) {
    var hook = options.admission();
    if (hook.isEmpty()) {
      return Admission.accept();
    }
    attempt.step("waiting for the admission hook");
    // The hook's error may hold secrets, and the peer is not trusted: only the log gets it.
    var answer = new CompletableFuture<Admission>();
    try {
      var _ =
          hook.get()
              .apply(request)
              .thenAccept(admission -> answer.complete(requireNonNull(admission, "the admission")))
              .exceptionally(
                  error -> {
                    answer.completeExceptionally(hookFailure(error));
                    return null;
                  });
    } catch (RuntimeException | Error e) {
      throw hookFailure(e);
    }
    return attempt.await(answer);
  }

  private static RdmaException hookFailure(Throwable error) {
    return new RdmaException(
        Kind.REJECTED,
        "the acceptor's admission hook failed",
        error instanceof CompletionException ? error.getCause() : error);
  }

  /**
   * Waits for room in the accept queue, runs the handshake's last step and hands its connection
   * out. The user's stages may run on this thread.
   */
  public void deliver(Attempt attempt, Supplier<Established> establish) {
    reserveRoom(attempt);
    Established connection;
    try {
      connection = establish.get();
    } catch (RuntimeException | Error e) {
      queue.release();
      throw e;
    }
    if (attempt.succeed()) {
      try (var _ = lock.hold()) {
        inProgress.remove(attempt);
        requested.remove(attempt);
      }
      queue.fill(connection);
    } else {
      queue.release();
      connection.close();
    }
  }

  /** Gives up shortly before the connect time-out, so that the peer can still be told why. */
  private void reserveRoom(Attempt attempt) {
    Duration margin = options.connectTimeout().dividedBy(6);
    for (CompletableFuture<?> turn; (turn = queue.reserve()) != null; ) {
      try {
        attempt.step("waiting for accept() to make room (maxUnaccepted)");
        if (!attempt.awaitWithin(turn, attempt.remaining().minus(margin))) {
          throw queue.fullError();
        }
      } catch (RuntimeException | Error e) {
        queue.giveUp(turn);
        throw e;
      }
    }
  }

  CompletableFuture<Void> close(RdmaException cause) {
    var attempts = new ArrayList<Attempt>();
    try (var _ = lock.hold()) {
      closed = true;
      attempts.addAll(inProgress);
    }
    attempts.forEach(attempt -> attempt.fail(AcceptQueue.closedError()));
    return queue.close(cause);
  }

  @SuppressWarnings("ArrayRecordComponent") // never compared, and handed out as a copy
  private record Request(
      InetSocketAddress address, List<X509Certificate> certificates, byte[] userData)
      implements ConnectionRequest {
    @Override
    public byte[] userData() {
      return userData.clone();
    }

    @Override
    public String toString() {
      return "ConnectionRequest from " + PrintableText.of(address);
    }
  }
}
