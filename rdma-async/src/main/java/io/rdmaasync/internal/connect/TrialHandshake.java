package io.rdmaasync.internal.connect;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.connect.Dialer.Dialed;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The handshake of a client that may fall back to TCP. It sends only the magic, which an acceptor
 * answers at once, and makes a queue pair only after that answer. What would slow the next client
 * down is remembered.
 *
 * @param patience how long a server may take to answer before it is taken for a plain one
 */
record TrialHandshake(KnownServers known, InetSocketAddress server, Duration patience) {
  Established.Rdma connect(Dialed dialed, ConnectionParameters parameters, Attempt attempt) {
    awaitMagic(dialed, attempt);
    var handshake = Handshake.afterMagic(dialed, attempt);
    handshake.start(_ -> {});
    try {
      Established.Rdma made = handshake.connect(parameters);
      known.noteConnected(server, dialed.socket());
      return made;
    } catch (RdmaException e) {
      // A refusal comes at once, and may be meant for this client alone.
      if (e.kind() == Kind.UNREACHABLE || e.kind() == Kind.PROTOCOL) {
        known.notePlain(server, ErrorText.of(e));
      }
      throw e;
    }
  }

  private void awaitMagic(Dialed dialed, Attempt attempt) {
    AtomicBoolean ownsSocket = Dialer.closeOnFailure(dialed.socket(), attempt);
    String step = "waiting for the server's first bytes";
    attempt.step(step);
    Duration limit = limit(attempt);
    ByteBuffer first = exchangeFirstBytes(dialed, limit);
    if (!ownsSocket.getAndSet(false)) {
      attempt.step(step); // throws why the attempt has failed
    }
    if (TcpFallback.isHandshake(first)) {
      return;
    }
    boolean silent = !first.hasRemaining();
    String reason =
        silent
            ? "the server hung up, or did not answer the RDMA handshake within "
                + ErrorText.of(limit)
            : "the server began with data and not with an RDMA handshake";
    if (known.notePlain(server, reason) && silent) {
      LibraryThreads.virtual().execute(() -> awaitLateAnswer(dialed));
    } else {
      Dialer.close(dialed.socket());
    }
    throw new RdmaException(Kind.PROTOCOL, reason);
  }

  private static ByteBuffer exchangeFirstBytes(Dialed dialed, Duration limit) {
    try {
      TcpFallback.announceHandshake(dialed);
      return TcpFallback.readFirstBytes(dialed, limit);
    } catch (RdmaException e) {
      if (e.kind() != Kind.PEER_LOST) {
        throw e;
      }
      return ByteBuffer.allocate(0); // a plain server may reset a client that it cannot understand
    }
  }

  /** The wait ends before the attempt does, so that its outcome is remembered. */
  private Duration limit(Attempt attempt) {
    Duration most = Duration.ofMillis(attempt.remaining().toMillis() / 10 * 9);
    return known.isConnected(server) || most.compareTo(patience) < 0 ? most : patience;
  }

  /** A server that had only paused answers in the end, and must not be avoided any longer. */
  private void awaitLateAnswer(Dialed dialed) {
    try (var socket = dialed.socket()) {
      socket.shutdownOutput(); // or a server with one thread would never turn to the next client
      if (TcpFallback.isHandshake(TcpFallback.readFirstBytes(dialed, known.memory))) {
        known.forgetPlain(server);
      }
    } catch (IOException | RdmaException e) {
      FailureLog.debug("A plain server ended the trial of a handshake", e);
    }
  }
}
