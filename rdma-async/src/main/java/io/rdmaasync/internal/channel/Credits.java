package io.rdmaasync.internal.channel;

import java.lang.foreign.MemorySegment;

/**
 * Flow control in both directions, of two kinds. A <em>credit</em> is a posted receive; it comes
 * back as soon as its frame is copied out, so control frames never wait for a reader. The
 * <em>window</em> counts unread bytes; it comes back as messages are read.
 *
 * <p>The last credit is spent only on a frame that returns one, so the two ends are never both
 * without. A bare update returns at least two credits and costs one, so updates die out.
 */
final class Credits {
  /** What a message costs the window beyond its length: about its array's overhead. */
  private static final int MESSAGE_OVERHEAD = 32;

  private final Greeting own;
  private final Greeting peer;
  private final int updateAt;

  private int credits;
  private long window;
  private int creditsOwed;
  private long windowOwed;
  private long peersWindow;

  Credits(Greeting own, Greeting peer) {
    this.own = own;
    this.peer = peer;
    updateAt = Math.clamp(own.credits() / 2, 2, 8);
    credits = peer.credits();
    window = peer.windowBytes();
    peersWindow = own.windowBytes();
  }

  int frameBytes() {
    return Math.min(own.frameBytes(), peer.frameBytes());
  }

  int peersVersion() {
    return peer.version();
  }

  boolean peerCanHalfClose() {
    return peer.version() >= Greeting.HALF_CLOSE_VERSION;
  }

  int peersMaxMessageBytes() {
    return peer.maxMessageBytes();
  }

  boolean maySendFrame() {
    return credits > 1 || (credits == 1 && creditsOwed > 0);
  }

  boolean isUpdateDue() {
    return creditsOwed >= updateAt || windowOwed >= own.windowBytes() / 4;
  }

  /** Spends a credit on the frame, and writes all that is owed into its header. */
  void sendFrame(MemorySegment frame) {
    frame.set(ChannelFrame.U16, ChannelFrame.CREDITS_OFFSET, (char) creditsOwed);
    frame.set(ChannelFrame.U32, ChannelFrame.WINDOW_OFFSET, (int) windowOwed);
    credits--;
    peersWindow += windowOwed;
    creditsOwed = 0;
    windowOwed = 0;
  }

  /** A message may overdraw the window, so that one of any size can go. */
  boolean mayStartMessage() {
    return window > 0;
  }

  void startMessage(int length) {
    window -= cost(length);
  }

  /** Takes what the frame returns. Post its receive again before the next frame is sent. */
  void frameArrived(MemorySegment frame) {
    credits += frame.get(ChannelFrame.U16, ChannelFrame.CREDITS_OFFSET);
    window += Integer.toUnsignedLong(frame.get(ChannelFrame.U32, ChannelFrame.WINDOW_OFFSET));
    if (credits > peer.credits() || window > peer.windowBytes()) {
      throw ChannelFrame.malformed("it returned more credit than was spent");
    }
    if (++creditsOwed > own.credits()) {
      throw ChannelFrame.malformed("it sent a frame without credit");
    }
  }

  void messageAnnounced(int length) {
    if (length < 0 || length > own.maxMessageBytes()) {
      throw ChannelFrame.malformed(
          "it announced %s bytes, above this end's maxMessageBytes of %d"
              .formatted(Integer.toUnsignedString(length), own.maxMessageBytes()));
    }
    if (peersWindow <= 0) {
      throw ChannelFrame.malformed("it started a message outside its window");
    }
    peersWindow -= cost(length);
  }

  /** Notes that a message was read or withdrawn. */
  void messageLeft(int length) {
    windowOwed += cost(length);
  }

  private static long cost(int length) {
    return (long) length + MESSAGE_OVERHEAD;
  }
}
