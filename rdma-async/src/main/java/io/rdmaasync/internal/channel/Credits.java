package io.rdmaasync.internal.channel;

import java.lang.foreign.MemorySegment;

/**
 * Flow control in both directions, of two kinds. A <em>credit</em> is a posted receive; it comes
 * back once its frame is copied out. The <em>window</em> counts what is unread; it comes back as
 * the user reads. Frames without data take no window, so they never wait for a reader.
 *
 * <p>The last credit is spent only on a frame that returns one, so the two ends are never both
 * without. A bare update returns at least two credits and costs one, so updates die out.
 */
public final class Credits {
  private static final int FEWEST_IN_UPDATE = 2;

  public final Greeting peer;

  private final Greeting own;
  private final int updateAt;

  private int credits;
  private long window;
  private int creditsOwed;
  private long windowOwed;
  private int peersCredits;
  private long peersWindow;

  public Credits(Greeting own, Greeting peer) {
    this.own = own;
    this.peer = peer;
    updateAt = Math.clamp(own.credits() / 2, FEWEST_IN_UPDATE, 8);
    credits = peer.credits();
    window = peer.windowBytes();
    peersCredits = own.credits();
    peersWindow = own.windowBytes();
  }

  public boolean maySendFrame() {
    return credits > 1 || (credits == 1 && creditsOwed > 0);
  }

  public boolean isUpdateDue() {
    return creditsOwed >= updateAt
        || (creditsOwed >= FEWEST_IN_UPDATE && peersCredits <= 1)
        || windowOwed >= own.windowBytes() / 4;
  }

  /** Spends a credit on the frame, and writes its header with all that is owed. */
  public void sendFrame(OutgoingFrame frame) {
    frame.writeHeader(creditsOwed, (int) windowOwed);
    credits--;
    peersCredits += creditsOwed;
    peersWindow += windowOwed;
    creditsOwed = 0;
    windowOwed = 0;
  }

  /** Returns what is left of the peer's window. Data may go while any is, and may overdraw it. */
  public long window() {
    return window;
  }

  public void spendWindow(long bytes) {
    window -= bytes;
  }

  /** Takes what the frame returns. */
  public void frameArrived(MemorySegment frame) {
    credits += frame.get(ChannelFrame.U16, ChannelFrame.CREDITS_OFFSET);
    window += Integer.toUnsignedLong(frame.get(ChannelFrame.U32, ChannelFrame.WINDOW_OFFSET));
    if (credits > peer.credits() || window > peer.windowBytes()) {
      throw own.framing().malformed("it returned more credit than was spent");
    }
    if (--peersCredits < 0) {
      throw own.framing().malformed("it sent a frame without credit");
    }
  }

  /** Notes that a frame was copied out. Post its receive again before the next frame is sent. */
  public void frameLeft() {
    creditsOwed++;
  }

  public void dataArrived(long bytes) {
    if (peersWindow <= 0) {
      throw own.framing().malformed("it sent data outside its window");
    }
    peersWindow -= bytes;
  }

  /** Notes that data was read or dropped. */
  public void dataLeft(long bytes) {
    windowOwed += bytes;
  }
}
