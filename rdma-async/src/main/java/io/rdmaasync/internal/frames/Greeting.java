package io.rdmaasync.internal.frames;

import static io.rdmaasync.internal.frames.ChannelFrame.U16;
import static io.rdmaasync.internal.frames.ChannelFrame.U32;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.engine.ChannelFactory;
import java.lang.foreign.MemorySegment;

/**
 * The first frame in each direction: what its sender can take.
 *
 * @param receives the posted receives. One is kept for the greeting and the last frame, which need
 *     no credit; the others are the peer's credits.
 * @param frameBytes the size of each of those receives. Later ones may be larger.
 * @param windowBytes how much may be unread before the peer must wait
 * @param maxMessageBytes 0 for a byte stream
 */
record Greeting(
    Framing framing, int receives, int frameBytes, int windowBytes, int maxMessageBytes) {
  static final int BYTES = 20;

  /** With fewer receives, credit updates either answer each other for ever or never become due. */
  private static final int MIN_RECEIVES = ChannelFactory.MIN_RECEIVE_DEPTH;

  /** A header has room for the sizes of this many. */
  static final int MAX_RECEIVES = ChannelFactory.MAX_RECEIVE_DEPTH;

  private static final int MIN_FRAME_BYTES = 256;

  /** Returns this end's greeting. */
  static Greeting of(Framing framing, int receives, int windowBytes, int maxMessageBytes) {
    return new Greeting(
        framing, receives, FrameSize.bytes(FrameSize.OWN), windowBytes, maxMessageBytes);
  }

  /** Reads a peer's greeting. */
  static Greeting read(Framing framing, MemorySegment frame, int length) {
    int magic = length < BYTES ? 0 : frame.get(U32, 0);
    if (magic != framing.magic) {
      throw framing.wrongGreeting(magic);
    }
    int version = frame.get(U16, 4);
    if (version != framing.version) {
      throw new RdmaException(
          Kind.PROTOCOL,
          "the peer's %s has version %d, and this end's version %d; upgrade both ends to the same rdma-async"
              .formatted(framing, version, framing.version));
    }
    var greeting =
        new Greeting(
            framing, frame.get(U16, 6), frame.get(U32, 8), frame.get(U32, 12), frame.get(U32, 16));
    if (greeting.receives < MIN_RECEIVES
        || greeting.receives > MAX_RECEIVES
        || greeting.frameBytes < MIN_FRAME_BYTES
        || greeting.frameBytes > FrameSize.bytes(FrameSize.OWN)
        || greeting.windowBytes <= 0
        || greeting.maxMessageBytes < 0
        || greeting.windowBytes > greeting.largestWindow()) {
      throw framing.malformed("it cannot work with " + greeting);
    }
    return greeting;
  }

  void write(MemorySegment frame) {
    frame.set(U32, 0, framing.magic);
    frame.set(U16, 4, (char) framing.version);
    frame.set(U16, 6, (char) receives);
    frame.set(U32, 8, frameBytes);
    frame.set(U32, 12, windowBytes);
    frame.set(U32, 16, maxMessageBytes);
  }

  /** A byte stream's window changes with its receives. A message channel's stays as it is. */
  int largestWindow() {
    return framing == Framing.BYTES ? StreamBound.LARGEST : windowBytes;
  }

  int credits() {
    return receives - 1;
  }
}
