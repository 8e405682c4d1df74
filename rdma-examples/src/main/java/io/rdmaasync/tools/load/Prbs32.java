package io.rdmaasync.tools.load;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * The PRBS32 pattern (x^32 + x^22 + x^2 + x + 1, seed 1) as an endless run of bytes: the register
 * after every 32 steps, little-endian. Any part can be made without the parts before it.
 *
 * <p>The bits obey b[n+32] = b[n] ^ b[n+10] ^ b[n+30] ^ b[n+31]. Squaring a polynomial over GF(2)
 * only doubles its exponents, so the rule holds between bits 64 apart as well, which makes it a
 * rule for whole longs.
 */
final class Prbs32 {
  private static final int SEED = 1;
  private static final int ORDER = 32;
  private static final int TAPS = 1 << 31 | 1 << 30 | 1 << 10 | 1;
  private static final long[] PRIMES_OF_LONGEST_PERIOD = {3, 5, 17, 257, 65537};

  /** A chunk is small enough to stay in the first-level cache. */
  private static final int CHUNK_LONGS = 2048;

  private static final int CHUNK_BYTES = CHUNK_LONGS * Long.BYTES;

  /** The share of a buffer that one core takes at a time. */
  private static final long STRIPE_BYTES = 4 << 20;

  /** A byte that is not the pattern's. */
  record Mismatch(long offset, byte expected, byte found) {}

  /** The present chunk, and then the first longs of the next. */
  private final long[] longs = new long[CHUNK_LONGS + ORDER];

  private final MemorySegment bytes = MemorySegment.ofArray(longs);

  private Prbs32(long position) {
    int state = stateAfter(ORDER + position * Byte.SIZE);
    for (int i = CHUNK_LONGS; i < longs.length; i++) {
      long bits = 0;
      for (int bit = 0; bit < Long.SIZE; bit++, state = step(state)) {
        bits |= (state & 1L) << bit;
      }
      longs[i] =
          ByteOrder.nativeOrder().equals(ByteOrder.BIG_ENDIAN) ? Long.reverseBytes(bits) : bits;
    }
  }

  /** Fills a buffer with the pattern from this byte position on, using all cores. */
  static void fill(MemorySegment buffer, long position) {
    stripes(buffer).forEach(start -> new Prbs32(position + start).fillStripe(buffer, start));
  }

  /** Finds the first byte that is not what {@link #fill} would put there, using all cores. */
  static Optional<Mismatch> check(MemorySegment buffer, long position) {
    return stripes(buffer)
        .mapToObj(start -> new Prbs32(position + start).checkStripe(buffer, start))
        .flatMap(Optional::stream)
        .findFirst();
  }

  /** Works out after how many steps the register first holds its seed again. */
  static long period() {
    long period = (1L << ORDER) - 1;
    if (stateAfter(period) != SEED) {
      throw new IllegalStateException("the taps do not give a pattern of full length");
    }
    for (long prime : PRIMES_OF_LONGEST_PERIOD) {
      if (stateAfter(period / prime) == SEED) {
        period /= prime;
      }
    }
    return period;
  }

  private static LongStream stripes(MemorySegment buffer) {
    return LongStream.range(0, Math.ceilDiv(buffer.byteSize(), STRIPE_BYTES))
        .parallel()
        .map(stripe -> stripe * STRIPE_BYTES);
  }

  private void fillStripe(MemorySegment buffer, long start) {
    long end = Math.min(start + STRIPE_BYTES, buffer.byteSize());
    for (long at = start; at < end; at += CHUNK_BYTES) {
      nextChunk();
      MemorySegment.copy(bytes, 0, buffer, at, Math.min(CHUNK_BYTES, end - at));
    }
  }

  private Optional<Mismatch> checkStripe(MemorySegment buffer, long start) {
    long end = Math.min(start + STRIPE_BYTES, buffer.byteSize());
    for (long at = start; at < end; at += CHUNK_BYTES) {
      nextChunk();
      long length = Math.min(CHUNK_BYTES, end - at);
      long wrong = MemorySegment.mismatch(bytes, 0, length, buffer, at, at + length);
      if (wrong >= 0) {
        return Optional.of(
            new Mismatch(
                at + wrong,
                bytes.get(ValueLayout.JAVA_BYTE, wrong),
                buffer.get(ValueLayout.JAVA_BYTE, at + wrong)));
      }
    }
    return Optional.empty();
  }

  private void nextChunk() {
    long[] out = longs;
    System.arraycopy(out, CHUNK_LONGS, out, 0, ORDER);
    long lastButOne = out[ORDER - 2];
    long last = out[ORDER - 1];
    for (int i = 0; i < CHUNK_LONGS; i++) {
      long next = out[i] ^ out[i + 10] ^ lastButOne ^ last;
      out[i + ORDER] = next;
      lastButOne = last;
      last = next;
    }
  }

  private static int step(int state) {
    return state >>> 1 | Integer.bitCount(state & TAPS) << 31;
  }

  /**
   * Returns the register after so many steps, without taking them. The coefficients of x^steps,
   * modulo the polynomial, say which of the first 32 states XOR to it.
   */
  private static int stateAfter(long steps) {
    int power = 1;
    for (int bit = 63 - Long.numberOfLeadingZeros(steps); bit >= 0; bit--) {
      power = multiply(power, power);
      if ((steps >>> bit & 1) != 0) {
        power = timesX(power);
      }
    }
    int sum = 0;
    for (int state = SEED; power != 0; power >>>= 1, state = step(state)) {
      sum ^= (power & 1) * state;
    }
    return sum;
  }

  private static int multiply(int a, int b) {
    int product = 0;
    for (; b != 0; b >>>= 1, a = timesX(a)) {
      product ^= (b & 1) * a;
    }
    return product;
  }

  private static int timesX(int polynomial) {
    return polynomial << 1 ^ (polynomial < 0 ? TAPS : 0);
  }
}
