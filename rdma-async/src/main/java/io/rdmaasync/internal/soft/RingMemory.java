package io.rdmaasync.internal.soft;

import java.nio.ByteBuffer;

/**
 * The memory that one end of a shared-memory link writes, and the other only reads. It is a {@link
 * RingFile}, or in a test a model of one. docs/wire-formats.md has the layout.
 */
interface RingMemory {
  int LINE_BYTES = 64;

  // Words that change independently are two cache lines apart, since processors fetch lines in
  // pairs.
  int TOKEN = 0;
  int SALT = 16;
  int SLEEP = 128;
  int SMALL_CONSUMED = 256;
  int LARGE_CONSUMED = 264;

  int SMALL_START = 4 << 10;
  int SMALL_BYTES = 16 << 10;
  int LARGE_START = SMALL_START + SMALL_BYTES;

  /**
   * A ring that outgrows a core's own cache is faster, as the cores then take fewer lines from each
   * other.
   */
  int LARGE_BYTES = 2 << 20;

  int BYTES = LARGE_START + LARGE_BYTES;

  /** Reads a word, before any later read or write. */
  long get(int at);

  /** Writes a word, after every earlier read and write. */
  void set(int at, long value);

  /** Lets the peer see every earlier write before any later read is made. */
  void fence();

  /** Copies bytes from the buffer's position, which it advances. */
  void copyFrom(ByteBuffer source, int at, int bytes);

  /** Copies bytes to the buffer's position, which it advances. */
  void copyTo(ByteBuffer target, int at, int bytes);
}
