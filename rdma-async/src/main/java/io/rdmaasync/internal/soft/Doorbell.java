package io.rdmaasync.internal.soft;

/**
 * Wakes an end of a shared-memory link that has stopped looking at its rings.
 *
 * <ol>
 *   <li>The sleeper writes a number that it has not used before into its sleep word, makes a fence,
 *       and looks at the rings once more.
 *   <li>Its peer writes a record or frees room, makes a fence, and reads the sleep word. For each
 *       new number it rings once, which sends a byte over the socket.
 * </ol>
 *
 * <p>Because of the fences at least one of the two sees the other's write, so no wake-up is lost.
 * Each word has one writer. That needs no compare-and-set, which on a missing page would crash the
 * JVM.
 */
final class Doorbell {
  private static final long AWAKE = 0;

  /** This bit says that the sleeper has bytes to write, and so wants to hear of room too. */
  private static final long WANTS_ROOM = 1;

  private final RingMemory own;
  private final RingMemory peer;
  private final Runnable wakePeer;

  /** The driver's lock guards it. */
  private long sleeps;

  /** The link's lock guards it. */
  private long rungFor;

  Doorbell(RingMemory own, RingMemory peer, Runnable wakePeer) {
    this.own = own;
    this.peer = peer;
    this.wakePeer = wakePeer;
  }

  /** Asks the peer to ring. The caller must then look at the rings before it sleeps. */
  void announceSleep(boolean wantsRoom) {
    own.set(RingMemory.SLEEP, ++sleeps << 1 | (wantsRoom ? WANTS_ROOM : 0));
    own.fence();
  }

  /** Tells the peer that it need not ring. */
  void announceAwake() {
    own.set(RingMemory.SLEEP, AWAKE);
  }

  void ringForRecord() {
    ringIf(~AWAKE);
  }

  void ringForRoom() {
    ringIf(WANTS_ROOM);
  }

  private void ringIf(long bits) {
    own.fence();
    long sleep = peer.get(RingMemory.SLEEP);
    if ((sleep & bits) != 0 && sleep != rungFor) {
      MappingFaults.check();
      rungFor = sleep;
      wakePeer.run();
    }
  }
}
