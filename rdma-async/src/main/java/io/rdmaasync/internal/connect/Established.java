package io.rdmaasync.internal.connect;

import io.rdmaasync.QueuePair;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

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

  /** Closes a connection that nobody took. It may block. */
  public abstract void close();

  /** A connected queue pair. */
  public static final class Rdma extends Established {
    private final QueuePair queuePair;

    Rdma(QueuePair queuePair, InetSocketAddress local, InetSocketAddress peer) {
      super(local, peer);
      this.queuePair = queuePair;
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
