package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.VerbsConstants.IBV_MTU_256;
import static io.rdmaasync.glue.VerbsConstants.IBV_MTU_4096;

import java.nio.ByteOrder;
import java.time.Duration;

/** Converts between plain values and the codes of verbs. */
final class Units {
  static final boolean LITTLE_ENDIAN = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN;

  private Units() {}

  static int mtuBytes(int code) {
    return 256 << (Math.clamp(code, IBV_MTU_256, IBV_MTU_4096) - IBV_MTU_256);
  }

  static int mtuCode(int bytes) {
    return IBV_MTU_256 + Integer.numberOfTrailingZeros(bytes / 256);
  }

  /** Returns the least n from 1 to 31 for which 4.096 us times 2^n is at least the time-out. */
  static int ackTimeoutCode(Duration timeout) {
    int code = 1;
    while (code < 31 && Duration.ofNanos(4096L << code).compareTo(timeout) < 0) {
      code++;
    }
    return code;
  }

  /** Returns a link's nominal rate, as {@code ibstat} gives it, or 0 for unknown codes. */
  static long bitsPerSecond(int widthCode, int speedCode) {
    int lanes =
        switch (widthCode) {
          case 1 -> 1;
          case 2 -> 4;
          case 4 -> 8;
          case 8 -> 12;
          case 16 -> 2;
          default -> 0;
        };
    long megabits =
        switch (speedCode) {
          case 1 -> 2_500;
          case 2 -> 5_000;
          case 4, 8 -> 10_000;
          case 16 -> 14_000;
          case 32 -> 25_000;
          case 64 -> 50_000;
          case 128 -> 100_000;
          default -> 0;
        };
    return lanes * megabits * 1_000_000;
  }

  /** Converts to or from network byte order. */
  static int bigEndian(int value) {
    return LITTLE_ENDIAN ? Integer.reverseBytes(value) : value;
  }
}
