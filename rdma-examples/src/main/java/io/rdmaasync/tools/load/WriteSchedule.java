package io.rdmaasync.tools.load;

/**
 * Chooses the source and the target of each write of one direction. There are two of each. The
 * targets alternate, and each target gets the two sources alternately. So a write always changes
 * its target, and one that never arrived is noticed.
 *
 * @param direction which direction of the run this is, from 0; each has its own part of the pattern
 * @param bytes the size of a buffer, and of a write
 */
record WriteSchedule(int direction, long bytes) {
  /** The buffers at each end, which is also the most writes in flight. */
  static final int BUFFERS = 2;

  long sourceOffset(long pass) {
    return (pass + pass / BUFFERS) % BUFFERS * bytes;
  }

  long targetOffset(long pass) {
    return pass % BUFFERS * bytes;
  }

  /** Returns the size of all the buffers at one end. */
  long regionBytes() {
    return BUFFERS * bytes;
  }

  /** Returns where in the pattern the sources begin. */
  long patternStart() {
    return direction * regionBytes();
  }
}
