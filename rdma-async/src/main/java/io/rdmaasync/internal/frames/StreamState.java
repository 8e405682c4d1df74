package io.rdmaasync.internal.frames;

import static io.rdmaasync.internal.frames.Framing.BYTES;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.internal.engine.ChannelFactory.Host;
import java.net.SocketException;
import org.jspecify.annotations.Nullable;

/** What a stream's reader and writer share, and how much each may hold. */
final class StreamState extends FrameLink {
  // What a stream with the default options holds when the pool has nothing for it.
  private static final int LEAST_UNREAD_BYTES = 256 << 10;
  private static final int LEAST_UNSENT_BYTES = 128 << 10;

  /** The window for each byte of the receives. It lets a reader pause without stopping its peer. */
  private static final int WINDOW_PER_RECEIVE_BYTE = 3;

  /** The bound on the bytes that were written and have not left. */
  StreamBound unsent;

  private StreamBound unread;

  /** Why the queue pair ended. It is set once all that arrived has been taken in. */
  @Nullable RdmaException endCause;

  /** Whether the domain is about to close, so that reads and writes are refused. */
  boolean leaving;

  StreamState(Host host, StreamOptions options) {
    super(host, greeting(host.options().receiveDepth(), options));
    unread = unreadBound(options.receiveBufferBytes());
    unsent = unsentBound(options.sendBufferBytes());
    boundBuffers();
  }

  private static Greeting greeting(int receives, StreamOptions options) {
    StreamBound unread = unreadBound(options.receiveBufferBytes());
    return Greeting.of(BYTES, receives, window(unread, receives, 0), 0);
  }

  private static StreamBound unreadBound(int bytes) {
    return StreamBound.of(bytes, StreamOptions.defaults().receiveBufferBytes(), LEAST_UNREAD_BYTES);
  }

  private static StreamBound unsentBound(int bytes) {
    return StreamBound.of(bytes, StreamOptions.defaults().sendBufferBytes(), LEAST_UNSENT_BYTES);
  }

  /** The caller holds the lock. */
  void setReceiveBufferBytes(int bytes) {
    unread = unreadBound(bytes);
    boundBuffers();
  }

  /** The caller holds the lock. */
  void setSendBufferBytes(int bytes) {
    unsent = unsentBound(bytes);
    boundBuffers();
  }

  /** Unread bytes keep the buffers that they arrived in, so receiving counts twice. */
  private void boundBuffers() {
    buffers.setBounds(unread.most(), unsent.most(), 2L * unread.most() + unsent.most());
  }

  /** Returns the window that goes with so many bytes of borrowed receives. */
  int window(int borrowedReceives) {
    long affordable =
        borrowedReceives == 0
            ? 0
            : Math.min(
                (long) WINDOW_PER_RECEIVE_BYTE * borrowedReceives,
                (buffers.share() - borrowedReceives) / 2);
    return window(unread, own.receives(), affordable);
  }

  /** A frame may overdraw the window, so room for one stays within the bound. */
  private static int window(StreamBound unread, int receives, long affordable) {
    int most = unread.most() - FrameSize.bytes(FrameSize.within(unread.most() / receives));
    return Math.clamp(affordable, Math.min(unread.least(), most), most);
  }

  /** Returns what a call fails with once the queue pair has ended, or has begun to. */
  SocketException failure() {
    RdmaException cause = endCause;
    if (cause == null && !leaving) {
      return failure("Stream closed");
    }
    if (cause == null || leaving) {
      cause = named(new RdmaException(Kind.CLOSED, "its device or protection domain was closed"));
    }
    String what =
        switch (cause.kind()) {
          case PEER_LOST, PEER_CLOSED, BROKEN, UNREACHABLE -> "Connection reset by peer";
          case CLOSED -> "Stream closed";
          case TIMEOUT -> "Connection timed out";
          default -> "Connection failed";
        };
    return new SocketException(what + ": " + cause.getMessage(), cause);
  }

  SocketException failure(String what) {
    return new SocketException(what + " [" + messages.monitor() + "]");
  }
}
