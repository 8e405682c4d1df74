package io.rdmaasync.internal.rpc;

/**
 * Limits the bytes of one connection's large requests. Its owner's lock guards it.
 *
 * <p>Any request that fits may go. The oldest that waits need only fit beside its <em>elders</em>:
 * those that held the window when it became the oldest. So those that overtake it neither delay nor
 * starve it, and the window is overdrawn by one request at most.
 */
final class Window {
  private final int bytes;
  private long heldBytes;
  private long holds;

  private long oldestNumber = -1;
  private long lastElder;
  private long eldersBytes;

  Window(int bytes) {
    this.bytes = bytes;
  }

  boolean hasRoomFor(CallLine.Place<?> place) {
    return heldBytes + place.windowBytes <= bytes;
  }

  /** Returns whether the oldest waiting request may go. One that is alone may have any size. */
  boolean admitsOldest(CallLine.Place<?> place) {
    if (place.number != oldestNumber) {
      oldestNumber = place.number;
      lastElder = holds;
      eldersBytes = heldBytes;
    }
    return eldersBytes == 0 || eldersBytes + place.windowBytes <= bytes;
  }

  void hold(CallLine.Place<?> place) {
    place.holdNumber = ++holds;
    heldBytes += place.windowBytes;
    if (place.number == oldestNumber) {
      oldestNumber = -1; // it may come back, to be sent as a copy
    }
  }

  /** Releases what the request holds, which may be nothing. */
  void release(CallLine.Place<?> place) {
    if (place.holdNumber != 0) {
      heldBytes -= place.windowBytes;
      eldersBytes -= place.holdNumber <= lastElder ? place.windowBytes : 0;
      place.holdNumber = 0;
    }
  }
}
