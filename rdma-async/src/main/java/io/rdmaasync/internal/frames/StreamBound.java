package io.rdmaasync.internal.frames;

/**
 * How many bytes one direction of a stream holds.
 *
 * @param least what it holds however little it can borrow
 * @param most what it never exceeds
 */
record StreamBound(int least, int most) {
  /** A socket's buffer has a floor too, whatever its option says. */
  private static final int SMALLEST = 4 << 10;

  static final int LARGEST = 16 << 20;

  /** As on a socket, a size that the user has chosen is fixed. Only the default tunes itself. */
  static StreamBound of(int bytes, int byDefault, int leastByDefault) {
    int most = Math.clamp(bytes, SMALLEST, LARGEST);
    return new StreamBound(bytes == byDefault ? leastByDefault : most, most);
  }
}
