import java.util.Arrays;
import java.util.SplittableRandom;

/** Bytes that a receiver can check without having been told them. */
final class Payload {
  private Payload() {}

  static byte[] of(long seed, int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  /** Returns how many bytes it has checked. */
  static int check(byte[] expected, byte[] actual) {
    int mismatch = Arrays.mismatch(expected, actual);
    if (mismatch >= 0) {
      throw new IllegalStateException(
          "%d bytes differ from the %d that were sent, at %d"
              .formatted(actual.length, expected.length, mismatch));
    }
    return actual.length;
  }
}
