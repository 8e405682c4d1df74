package io.rdmaasync.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.ProtectionDomain;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.SplittableRandom;

/** Test data, and its way into and out of registered memory. */
public final class Bytes {
  private Bytes() {}

  /** Returns random bytes that depend only on the arguments. */
  public static byte[] pattern(long seed, int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  /** Allocates a region that holds the bytes. */
  public static MemoryRegion regionOf(ProtectionDomain domain, byte[] bytes, Access... access) {
    return fill(domain.allocate(bytes.length, access), bytes);
  }

  /** Allocates memory that a read may fill. */
  public static MemoryRegion readTarget(ProtectionDomain domain, long bytes) {
    return domain.allocate(bytes, rightsToReadInto(domain));
  }

  /**
   * On an iWARP card the reply to a read arrives as a write. The lab's Soft-iWARP needs no right.
   */
  public static Access[] rightsToReadInto(ProtectionDomain domain) {
    return domain.device().info().isIwarp() && !Fabric.names().contains("verbs")
        ? new Access[] {Access.REMOTE_WRITE}
        : new Access[0];
  }

  /** Copies the bytes to the start of the slice. */
  public static <T extends MemorySlice> T fill(T slice, byte[] bytes) {
    slice.segment().copyFrom(MemorySegment.ofArray(bytes));
    return slice;
  }

  public static byte[] bytesOf(MemorySlice slice) {
    return slice.segment().toArray(ValueLayout.JAVA_BYTE);
  }

  /** Returns the 64-bit word with this index. */
  public static long word(MemorySlice slice, long index) {
    return slice.segment().getAtIndex(ValueLayout.JAVA_LONG_UNALIGNED, index);
  }

  public static void setWord(MemorySlice slice, long index, long value) {
    slice.segment().setAtIndex(ValueLayout.JAVA_LONG_UNALIGNED, index, value);
  }

  public static void assertHolds(MemorySlice slice, byte[] expected) {
    assertSame(bytesOf(slice), expected);
  }

  /** Compares without printing megabytes. */
  public static void assertSame(byte[] actual, byte[] expected) {
    assertThat(actual.length).as("the length").isEqualTo(expected.length);
    assertThat(Arrays.mismatch(actual, expected)).as("the first byte that differs").isEqualTo(-1);
  }
}
