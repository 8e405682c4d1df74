package io.rdmaasync.internal.frames;

import java.lang.foreign.MemorySegment;

/**
 * Flow control in both directions. The link's lock guards it.
 *
 * <p>A <em>credit</em> stands for one receive that the peer has posted. Credits keep a send from
 * arriving before its receive, which would end an iWARP connection. The <em>window</em> is how much
 * data the peer will hold unread. It keeps a writer to the pace of the reader.
 *
 * <ol>
 *   <li>Each end starts with the window that the peer's greeting names, and with one credit fewer
 *       than the peer's receives. The spare receive takes the greeting and the last frame.
 *   <li>Every other frame costs a credit. Data also costs window. A frame without data does not, so
 *       it never waits for a reader.
 *   <li>The receiver <em>owes</em> a credit once it has posted that receive again, and owes window
 *       once its user has read the data.
 *   <li>The header of every frame returns all that its sender owes.
 *   <li>An end with nothing to send returns it in an <em>update</em>, a header without data. That
 *       is due when it owes half of the credits or 8, or a quarter of the window, or when the peer
 *       is down to one credit.
 *   <li>An end spends its last credit only on a frame that returns one. So the two ends are never
 *       both without credit, which would be a deadlock.
 *   <li>An update that is sent for credits returns at least two, and costs one. So updates cannot
 *       answer each other for ever, and an idle connection falls silent.
 * </ol>
 */
final class Credits {
  private static final int FEWEST_IN_UPDATE = 2;
  private static final int ALWAYS_WORTH_AN_UPDATE = 8;

  final Greeting peer;

  private final Greeting own;
  private final int updateAt;

  // What this end may spend.
  private int credits;
  private long window;

  // What this end has yet to return.
  private int creditsOwed;
  private long windowOwed;

  // What the peer may spend, by which a peer that overspends is caught.
  private int peersCredits;
  private long peersWindow;

  Credits(Greeting own, Greeting peer) {
    this.own = own;
    this.peer = peer;
    updateAt = Math.clamp(own.credits() / 2, FEWEST_IN_UPDATE, ALWAYS_WORTH_AN_UPDATE);
    credits = peer.credits();
    window = peer.windowBytes();
    peersCredits = own.credits();
    peersWindow = own.windowBytes();
  }

  boolean maySendFrame() {
    return credits > 1 || (credits == 1 && creditsOwed > 0);
  }

  boolean isUpdateDue() {
    return creditsOwed >= updateAt
        || (creditsOwed >= FEWEST_IN_UPDATE && peersCredits <= 1)
        || windowOwed >= own.windowBytes() / 4;
  }

  /** Spends a credit on the frame, and writes its header with all that is owed. */
  void sendFrame(OutgoingFrame frame) {
    frame.writeHeader(creditsOwed, (int) windowOwed);
    credits--;
    peersCredits += creditsOwed;
    peersWindow += windowOwed;
    creditsOwed = 0;
    windowOwed = 0;
  }

  /** Returns what is left of the peer's window. Data may go while any is, and may overdraw it. */
  long window() {
    return window;
  }

  void spendWindow(long bytes) {
    window -= bytes;
  }

  /** Adds the credits and window that the frame returns, and charges the peer a credit for it. */
  void frameArrived(MemorySegment frame) {
    credits += frame.get(ChannelFrame.U16, ChannelFrame.CREDITS_OFFSET);
    window += Integer.toUnsignedLong(frame.get(ChannelFrame.U32, ChannelFrame.WINDOW_OFFSET));
    if (credits > peer.credits() || window > peer.windowBytes()) {
      throw own.framing().malformed("it returned more credit than was spent");
    }
    if (--peersCredits < 0) {
      throw own.framing().malformed("it sent a frame without credit");
    }
  }

  /** Owes the peer a credit. The caller posts that receive again before it sends a frame. */
  void receiveFreed() {
    creditsOwed++;
  }

  /** Charges the peer's window for data. */
  void dataArrived(long bytes) {
    if (peersWindow <= 0) {
      throw own.framing().malformed("it sent data outside its window");
    }
    peersWindow -= bytes;
  }

  /** Owes the peer window, for data that was read or dropped. */
  void dataConsumed(long bytes) {
    windowOwed += bytes;
  }
}
