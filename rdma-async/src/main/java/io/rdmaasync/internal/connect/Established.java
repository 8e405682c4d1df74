package io.rdmaasync.internal.connect;

import io.rdmaasync.QueuePair;
import io.rdmaasync.internal.runtime.KeepAlive;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** A connection that has been made, and its two addresses. It compares by identity. */
public abstract sealed class Established {
  private final InetSocketAddress local;
  private final InetSocketAddress peer;

  private Established(InetSocketAddress local, InetSocketAddress peer) {
    this.local = local;
    this.peer = peer;
  }

  public final InetSocketAddress local() {
    return local;
  }

  public final InetSocketAddress peer() {
    return peer;
  }

  /** Returns the socket that would find a dead host. Over rdma_cm there is none. */
  public abstract @Nullable SocketChannel socket();

  /** Sets the timing of that socket's keep-alive. */
  public final void timeKeepAlive(KeepAlive timing) {
    SocketChannel socket = socket();
    try {
      if (socket != null) {
        timing.time(socket);
      }
    } catch (IOException e) {
      FailureLog.debug("A socket took no keep-alive", e); // it has closed, which reading will show
    }
  }

  /** Closes a connection that nobody took. It may block. */
  public abstract void close();

  /** A connected queue pair. */
  public static final class Rdma extends Established {
    private final QueuePair queuePair;
    private final @Nullable SocketChannel socket;

    Rdma(QueuePair queuePair, InetSocketAddress local, InetSocketAddress peer) {
      super(local, peer);
      this.queuePair = queuePair;
      this.socket = null;
    }

    Rdma(QueuePair queuePair, Dialer.Dialed handshake) {
      super(handshake.local(), handshake.peer());
      this.queuePair = queuePair;
      this.socket = handshake.socket();
    }

    @Override
    public @Nullable SocketChannel socket() {
      return socket;
    }

    public QueuePair queuePair() {
      return queuePair;
    }

    @Override
    public void close() {
      queuePair.close();
    }
  }

  /** A plain socket, which only the {@link TcpFallback} yields. */
  public static final class Tcp extends Established {
    private final SocketChannel socket;
    private final ByteBuffer firstBytes;
    private final String reason;

    Tcp(Dialer.Dialed dialed, ByteBuffer firstBytes, String reason) {
      super(dialed.local(), dialed.peer());
      this.socket = dialed.socket();
      this.firstBytes = firstBytes;
      this.reason = reason;
    }

    @Override
    public SocketChannel socket() {
      return socket;
    }

    /** Returns the start of the peer's data, which was read to tell it from a handshake. */
    public ByteBuffer firstBytes() {
      return firstBytes;
    }

    /** Returns why this is not an RDMA connection. */
    public String reason() {
      return reason;
    }

    @Override
    public void close() {
      Dialer.close(socket);
    }
  }
}
