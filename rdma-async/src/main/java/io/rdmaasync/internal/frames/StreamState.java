package io.rdmaasync.internal.frames;

import static io.rdmaasync.internal.frames.Framing.BYTES;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.internal.engine.ChannelFactory.Host;
import java.net.SocketException;
import org.jspecify.annotations.Nullable;

/** What a stream's reader and writer share, and the sizes of their buffers. */
final class StreamState extends FrameLink {
  /** A buffer has this beyond a power of two, so that a write of that size fits with its header. */
  private static final int HEADROOM = 64;

  private static final int MIN_PAYLOAD = 16 << 10;
  private static final int MAX_PAYLOAD = 64 << 10;

  /** Every peer takes frames of this size, so writes need not wait for its greeting. */
  static final int MIN_FRAME_BYTES = MIN_PAYLOAD + HEADROOM;

  /** Unread data never fills these receives: two are for updates, and one is for the last frame. */
  private static final int SPARE_RECEIVES = 3;

  /** More memory means more frames up to this count, and only then larger ones. */
  private static final int USUAL_RECEIVES = 16;

  private static final int USUAL_SENDS = 8;

  /** The send buffers for frames without data, which must not wait behind data. */
  static final int CONTROL_FRAMES = 4;

  static final int CONTROL_FRAME_BYTES = 64;

  final Buffers sends;

  /** Why the queue pair ended. It is set once all that arrived has been taken in. */
  @Nullable RdmaException endCause;

  /** Whether the domain is about to close, so that reads and writes are refused. */
  boolean leaving;

  /** Equal buffers for the frames of one direction. */
  record Buffers(int count, int frameBytes) {
    /** Splits so many bytes into about the usual count of buffers. */
    static Buffers of(int bytes, int usualCount, int maxCount) {
      int payload =
          Math.clamp(
              Integer.highestOneBit(bytes / Math.min(usualCount, maxCount)),
              MIN_PAYLOAD,
              MAX_PAYLOAD);
      return new Buffers(Math.min(bytes / payload, maxCount), payload + HEADROOM);
    }

    long bytes() {
      return (long) count * frameBytes;
    }
  }

  private StreamState(Host host, Buffers receives, Buffers sends) {
    super(
        host,
        new Greeting(
            BYTES,
            receives.count,
            receives.frameBytes,
            (receives.count - SPARE_RECEIVES) * receives.frameBytes,
            0),
        sends.bytes() + CONTROL_FRAMES * CONTROL_FRAME_BYTES);
    this.sends = sends;
  }

  static StreamState of(Host host, StreamOptions options) {
    return new StreamState(
        host,
        Buffers.of(options.receiveBufferBytes(), USUAL_RECEIVES, host.options().receiveDepth()),
        Buffers.of(options.sendBufferBytes(), USUAL_SENDS, Integer.MAX_VALUE));
  }

  /** Checks what a stream asks of a greeting beyond what a message channel does. */
  static boolean canWorkWith(Greeting peer) {
    return peer.frameBytes() >= MIN_FRAME_BYTES
        && peer.windowBytes() <= (long) (peer.receives() - SPARE_RECEIVES) * peer.frameBytes();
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
