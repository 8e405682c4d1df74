package io.rdmaasync.internal.connect;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionRequest;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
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
 *       request the peer is <em>silent</em>, and may be dropped to make room for a new one.
 *   <li>{@link #admit} checks that the accept queue has room, and asks the user's admission hook.
 *   <li>{@link #deliver} finishes the handshake, and puts the connection into the accept queue.
 * </ol>
 */
public final class AcceptorCore {
  private final Supplier<ProtectionDomain> domain;
  private final ConnectionOptions options;
  private final AcceptQueue<?> queue;

  /**
   * Peers that made no request have a log limit of their own, so that they cannot crowd out the
   * others.
   */
  private final FailureLog silentPeerLog = new FailureLog();

  private final FailureLog requestLog = new FailureLog();

  /** The handshakes whose peer has made no request yet, oldest first. */
  private final SequencedSet<Attempt> silent = new LinkedHashSet<>();

  private final SequencedSet<Attempt> requested = new LinkedHashSet<>();

  private boolean closed;

  /** The supplier throws if the acceptor has no device, and so takes plain TCP alone. */
  AcceptorCore(Supplier<ProtectionDomain> domain, ConnectionOptions options, AcceptQueue<?> queue) {
    this.domain = domain;
    this.options = options;
    this.queue = queue;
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
    if (!enter(attempt) && !(evictOldestSilent() && enter(attempt))) {
      attempt.fail(refusal());
    }
    return attempt;
  }

  private synchronized boolean enter(Attempt attempt) {
    return !closed
        && silent.size() + requested.size() < options.maxHandshakes()
        && silent.add(attempt);
  }

  private synchronized RdmaException refusal() {
    return closed
        ? AcceptQueue.closedError()
        : new RdmaException(
            Kind.REJECTED,
            "the acceptor is busy: %d handshakes are in progress (maxHandshakes); try again later"
                .formatted(options.maxHandshakes()));
  }

  /** Drops the peer that has been silent for longest, and returns whether there was one. */
  private boolean evictOldestSilent() {
    Attempt oldest;
    synchronized (this) {
      if (silent.isEmpty()) {
        return false;
      }
      oldest = silent.removeFirst();
    }
    oldest.fail(
        new RdmaException(
            Kind.REJECTED, "no request came before the acceptor needed the room (maxHandshakes)"));
    return true;
  }

  /**
   * Ends half of the handshakes, so that the others can finish: the peers that have been silent for
   * longest, and then the newest. Returns whether it ended any.
   *
   * @param roundUp whether a lone handshake is ended too
   */
  boolean endHalfOfHandshakes(RdmaException reason, boolean roundUp) {
    var attempts = new ArrayList<Attempt>();
    synchronized (this) {
      attempts.addAll(silent);
      attempts.addAll(requested.reversed());
    }
    int count = (attempts.size() + (roundUp ? 1 : 0)) / 2;
    attempts.subList(0, count).forEach(attempt -> attempt.fail(reason));
    return count > 0;
  }

  /** Returns whether a peer that has made its request is still being connected. */
  synchronized boolean hasRequests() {
    return !requested.isEmpty();
  }

  private void failed(Attempt attempt, InetSocketAddress peer, RdmaException cause) {
    boolean hadAsked;
    boolean closing;
    synchronized (this) {
      silent.remove(attempt);
      hadAsked = requested.remove(attempt);
      closing = closed;
    }
    // Port scans and health checks connect, and then go or say nothing.
    boolean routine = !hadAsked && (cause.kind() == Kind.PEER_LOST || cause.kind() == Kind.TIMEOUT);
    String what = "A connection from " + ErrorText.of(peer) + " failed";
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
    synchronized (this) {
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
   * If there is room in the accept queue, runs the handshake's last step and hands its connection
   * out. The user's stages may run on this thread.
   */
  public void deliver(Attempt attempt, Supplier<Established> establish) {
    queue.reserve();
    Established connection;
    try {
      connection = establish.get();
    } catch (RuntimeException | Error e) {
      queue.release();
      throw e;
    }
    if (attempt.succeed()) {
      synchronized (this) {
        requested.remove(attempt);
      }
      queue.fill(connection);
    } else {
      queue.release();
      connection.close();
    }
  }

  CompletableFuture<Void> close(RdmaException cause) {
    var attempts = new ArrayList<Attempt>();
    synchronized (this) {
      closed = true;
      attempts.addAll(silent);
      attempts.addAll(requested);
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
      return "ConnectionRequest from " + ErrorText.of(address);
    }
  }
}
