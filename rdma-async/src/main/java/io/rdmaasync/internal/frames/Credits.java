package io.rdmaasync.internal.frames;

import static io.rdmaasync.internal.frames.FrameSize.OWN;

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
 *   <li>The receiver posts another receive for each frame at once, and then <em>owes</em> a credit.
 *       It owes window once its user has read the data.
 *   <li>The header of every frame returns all that its sender owes.
 *   <li>An end with nothing to send returns it in an <em>update</em>, a header without data. That
 *       is due when it owes half of the credits, or a quarter of the window, or when the peer is
 *       down to one credit.
 *   <li>An end spends its last credit only on a frame that returns one. So the two ends are never
 *       both without credit, which would be a deadlock.
 *   <li>An update that is sent for credits returns at least two, and costs one. So updates cannot
 *       answer each other for ever, and an idle connection falls silent.
 * </ol>
 *
 * <p>The receives size themselves:
 *
 * <ol>
 *   <li>Every header names the {@link FrameSize} that its sender <em>wants</em>, which is the
 *       largest that it has had the data for lately.
 *   <li>The receiver posts that size if it can borrow it, and otherwise a smaller one. Each credit
 *       comes with its size. Receives fill in order, so the sender knows that of the next.
 *   <li>A posted receive cannot be taken back. So a sender that has gone quiet uses the borrowed
 *       ones up with updates, and its peer tells it of any that it does not know yet.
 * </ol>
 */
final class Credits {
  private static final int FEWEST_IN_UPDATE = 2;
  private static final int SIZE_MASK = (1 << FrameSize.BITS) - 1;

  final Greeting peer;

  private final Greeting own;
  private final FrameBuffers buffers;
  private final int updateAt;

  // What this end may spend.
  private int credits;
  private long window;

  /** The sizes of the peer's receives, the spare one included, with the next in the lowest bits. */
  private long sizes;

  // What this end has yet to return. The window is negative if this end takes some back.
  private int creditsOwed;
  private long sizesOwed;
  private long windowOwed;

  /** What the peer's window comes to when all has been read. */
  private int ownWindow;

  private boolean ownWindowIsNews;

  // By these a peer that overspends is caught.
  private int peersCredits;
  private long unread;
  private int largestOwnWindow;

  private int wanted = OWN;
  private int wantedAsTold = OWN;
  private int wantedLately = OWN;
  private int wantedByPeer = OWN;

  Credits(Greeting own, Greeting peer, FrameBuffers buffers) {
    this.own = own;
    this.peer = peer;
    this.buffers = buffers;
    updateAt = Math.max(own.credits() / 2, FEWEST_IN_UPDATE);
    credits = peer.credits();
    window = peer.windowBytes();
    peersCredits = own.credits();
    ownWindow = own.windowBytes();
    largestOwnWindow = ownWindow;
  }

  boolean maySendFrame() {
    return credits > 1 || (credits == 1 && creditsOwed > 0);
  }

  boolean isUpdateDue() {
    return creditsOwed >= updateAt
        || (creditsOwed >= FEWEST_IN_UPDATE && peersCredits <= 1)
        || windowOwed >= ownWindow / 4
        || ownWindowIsNews
        || (wanted == OWN && (wantedAsTold != OWN || sizes != 0))
        || (wantedByPeer == OWN && sizesOwed != 0);
  }

  /** Returns the size of the receive that the next frame lands in. */
  int nextSize() {
    return (int) sizes & SIZE_MASK;
  }

  /** Returns how long the next frame may be. */
  int nextFrameBytes() {
    return nextSize() == OWN ? peer.frameBytes() : FrameSize.bytes(nextSize());
  }

  /**
   * Returns the size of the receive that the peer has posted last, which later ones likely have.
   */
  int newestSize() {
    return (int) (sizes >>> (FrameSize.BITS * credits)) & SIZE_MASK;
  }

  /** Spends a credit on the frame, and writes its header with all that is owed. */
  void sendFrame(OutgoingFrame frame) {
    frame.writeHeader(wanted, creditsOwed, (int) windowOwed, (int) sizesOwed);
    credits--;
    sizes >>>= FrameSize.BITS;
    peersCredits += creditsOwed;
    creditsOwed = 0;
    sizesOwed = 0;
    windowOwed = 0;
    ownWindowIsNews = false;
    wantedAsTold = wanted;
  }

  /** Returns what is left of the peer's window. Data may go while any is, and may overdraw it. */
  long window() {
    return window;
  }

  void spendWindow(long bytes) {
    window -= bytes;
  }

  /** Notes that so much data could go in one frame, if the peer had a receive for it. */
  void noteDemand(long bytes) {
    if (wantedLately < FrameSize.LARGEST && bytes > FrameSize.dataBytes(wantedLately)) {
      wantedLately = Math.min(FrameSize.toHold(bytes), buffers.largestSend());
      if (wantedLately > wanted) {
        buffers.tidySoon();
        wanted = wantedLately;
      }
    }
  }

  /** Wants only what was needed since the last call, and returns whether an update must say so. */
  boolean forgetOldDemand() {
    boolean wantedMore = wanted != OWN;
    wanted = wantedLately;
    wantedLately = OWN;
    if (wanted != OWN) {
      buffers.tidySoon();
    }
    return wantedMore && wanted == OWN;
  }

  int wantedByPeer() {
    return wantedByPeer;
  }

  /** Adds the credits and window that the frame returns, and charges the peer a credit for it. */
  void frameArrived(MemorySegment frame) {
    int returned = Byte.toUnsignedInt(frame.get(ChannelFrame.U8, ChannelFrame.CREDITS_OFFSET));
    window += frame.get(ChannelFrame.U32, ChannelFrame.WINDOW_OFFSET);
    if (credits + returned > peer.credits() || window > peer.largestWindow()) {
      throw own.framing().malformed("it returned more credit than was spent");
    }
    int wish = Byte.toUnsignedInt(frame.get(ChannelFrame.U8, ChannelFrame.WANTED_OFFSET));
    long newSizes = Integer.toUnsignedLong(frame.get(ChannelFrame.U32, ChannelFrame.SIZES_OFFSET));
    if (wish > FrameSize.LARGEST || newSizes >>> (FrameSize.BITS * returned) != 0) {
      throw own.framing().malformed("it named a size of receive that there is not");
    }
    if (--peersCredits < 0) {
      throw own.framing().malformed("it sent a frame without credit");
    }
    wantedByPeer = wish;
    sizes |= newSizes << (FrameSize.BITS * (credits + 1));
    credits += returned;
  }

  /** Owes the peer a credit, for a receive of this size. */
  void receivePosted(int size) {
    sizesOwed |= (long) size << (FrameSize.BITS * creditsOwed);
    creditsOwed++;
  }

  /** Charges the peer's window for data. */
  void dataArrived(long bytes) {
    // What was taken back of the window may have been spent before the peer heard of that.
    if (unread >= largestOwnWindow) {
      throw own.framing().malformed("it sent data outside its window");
    }
    unread += bytes;
  }

  /** Owes the peer window, for data that was read or dropped. */
  void dataConsumed(long bytes) {
    unread -= bytes;
    windowOwed += bytes;
  }

  /**
   * Sets how much may be unread here.
   *
   * @param urgent whether the peer must hear of a change at once, and not with the next frame
   */
  void resizeOwnWindow(int bytes, boolean urgent) {
    ownWindowIsNews |= urgent && bytes != ownWindow;
    windowOwed += bytes - ownWindow;
    ownWindow = bytes;
    largestOwnWindow = Math.max(largestOwnWindow, bytes);
  }
}
