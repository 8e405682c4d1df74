package io.rdmaasync.internal.connect;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.connect.Dialer.Dialed;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Serves the native handshake and plain TCP on one port. A peer is plain as soon as one of its
 * first bytes differs from the handshake's magic, or once it has been silent for a while. A client
 * tells its server's kind in the same way.
 */
public final class TcpFallback implements Server {
  private static final byte[] MAGIC = HandshakeFrame.MAGIC.getBytes(US_ASCII);

  private final Duration silence;
  private final boolean reusesPort;

  /** The peers that may use RDMA, or null for all. */
  private final @Nullable PeerList peers;

  TcpFallback(Duration silence, @Nullable PeerList peers, boolean reusesPort) {
    this.peers = peers;
    this.reusesPort = reusesPort;
    this.silence = silence;
  }

  /**
   * Refuses TLS on the handshake. A plain peer would bypass the certificate check, and its own TLS
   * could not be told from the handshake's.
   */
  static void check(ConnectionOptions options) {
    if (options.tls().isPresent()) {
      throw new IllegalArgumentException(
          "TCP_FALLBACK cannot be used with TLS on the handshake, since a plain connection would not be checked; put an SslHandler in the pipeline instead");
    }
  }

  /** Returns whether these first bytes of a peer begin a handshake. */
  public static boolean isHandshake(ByteBuffer bytes) {
    int mismatch = bytes.mismatch(ByteBuffer.wrap(MAGIC));
    return mismatch < 0 || mismatch == MAGIC.length;
  }

  /** Returns whether these first bytes are the magic, or a start of it. */
  static boolean mayBeHandshake(ByteBuffer bytes) {
    return isHandshake(bytes) || bytes.mismatch(ByteBuffer.wrap(MAGIC)) == bytes.remaining();
  }

  /** Writes this end's magic, for which a new socket always has room. */
  static void announceHandshake(Dialed dialed) {
    try {
      dialed.socket().write(ByteBuffer.wrap(MAGIC));
    } catch (IOException e) {
      Dialer.close(dialed.socket());
      throw broke(e);
    }
  }

  @Override
  public Transport.Listener listen(InetSocketAddress address, AcceptorCore acceptor) {
    return TcpListener.bind(
        address,
        reusesPort,
        acceptor,
        (dialed, attempt) -> {
          AtomicBoolean ownsSocket = Dialer.closeOnFailure(dialed.socket(), attempt);
          attempt.run(() -> serve(dialed, attempt, acceptor, ownsSocket));
        });
  }

  private void serve(
      Dialed dialed, Attempt attempt, AcceptorCore acceptor, AtomicBoolean ownsSocket) {
    attempt.step("waiting for the peer's first bytes");
    boolean listed = peers == null || peers.hasClient(dialed.peer(), dialed.local());
    ByteBuffer first = listed ? readFirstBytes(dialed, silence) : ByteBuffer.allocate(0);
    if (!isHandshake(first)) {
      String why =
          first.hasRemaining()
              ? "the client began with data and not with an RDMA handshake"
              : "the client began no RDMA handshake within " + ErrorText.of(silence);
      String reason = listed ? why : PeerList.NOT_LISTED;
      acceptor.admitPlain(attempt, dialed.peer());
      acceptor.deliver(attempt, () -> new Established.Tcp(dialed, first, reason));
    } else if (ownsSocket.getAndSet(false)) {
      announceHandshake(dialed);
      var handshake = Handshake.afterMagic(dialed, attempt);
      handshake.start(_ -> {});
      handshake.accept(acceptor);
    }
  }

  /** Reads for as long as the bytes could still be the magic. */
  static ByteBuffer readFirstBytes(Dialed dialed, Duration silence) {
    byte[] bytes = new byte[MAGIC.length];
    int count = 0;
    Dialer.startJdkPoller();
    try {
      var socket = dialed.socket().socket();
      socket.setSoTimeout(Math.clamp(silence.toMillis(), 1, Integer.MAX_VALUE));
      while (count < bytes.length && Arrays.equals(bytes, 0, count, MAGIC, 0, count)) {
        int more = socket.getInputStream().read(bytes, count, bytes.length - count);
        if (more < 0) {
          break;
        }
        count += more;
      }
    } catch (SocketTimeoutException _) {
      // The peer waits for this end to speak, or to say more.
    } catch (IOException e) {
      throw broke(e);
    }
    return ByteBuffer.wrap(bytes, 0, count);
  }

  private static RdmaException broke(IOException error) {
    return new RdmaException(
        Kind.PEER_LOST, "the TCP connection broke: " + ErrorText.of(error), error);
  }
}
