package io.rdmaasync.tools.measure;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.math.BigInteger;
import java.nio.ByteOrder;

/**
 * Message content for {@code --verify}. Every byte depends on the message's id and on its own
 * offset, and the id can be read back from the first eight.
 *
 * @param seed tells the messages of one pass from those of another
 */
public record Payload(long seed) {
  /** The least length from which {@link #id} works. */
  public static final int ID_BYTES = Long.BYTES;

  private static final ValueLayout.OfLong WORD =
      ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

  /** An odd number has an inverse modulo 2^64, so {@link #id} can undo a multiplication by it. */
  private static final long ODD = 0x9e3779b97f4a7c15L;

  private static final long INVERSE =
      BigInteger.valueOf(ODD).modInverse(BigInteger.ONE.shiftLeft(64)).longValue();

  /** Writes the message with this id. */
  public void fill(MemorySegment message, long id) {
    long key = key(id);
    long words = message.byteSize() / Long.BYTES;
    for (long i = 0; i < words; i++) {
      message.setAtIndex(WORD, i, key + i * ODD);
    }
    for (long at = words * Long.BYTES; at < message.byteSize(); at++) {
      message.set(JAVA_BYTE, at, byteAt(key, at));
    }
  }

  /** Fills memory with messages of one length, whose ids count from 0. */
  public void fillEach(MemorySegment memory, long length) {
    for (long id = 0; id < memory.byteSize() / length; id++) {
      fill(memory.asSlice(id * length, length), id);
    }
  }

  /** Returns the id that the message's first eight bytes encode. */
  public long id(MemorySegment message) {
    long key = message.get(WORD, 0);
    return ((key ^ (key >>> 32)) * INVERSE) ^ (seed * ODD);
  }

  /** Fails the run unless every byte is that of the message with this id. */
  public void check(MemorySegment message, long id) {
    long key = key(id);
    long words = message.byteSize() / Long.BYTES;
    long good = 0;
    while (good < words && message.getAtIndex(WORD, good) == key + good * ODD) {
      good++;
    }
    for (long at = good * Long.BYTES; at < message.byteSize(); at++) {
      byte found = message.get(JAVA_BYTE, at);
      if (found != byteAt(key, at)) {
        throw failure(
            "byte %s of a message is 0x%02x, not 0x%02x"
                .formatted(TextFormat.count(at), found, byteAt(key, at)));
      }
    }
  }

  /** Returns the failure of a verification. */
  public static ToolException failure(String finding) {
    return ToolException.failed("verification failed: " + finding);
  }

  private long key(long id) {
    long spread = (id ^ (seed * ODD)) * ODD;
    return spread ^ (spread >>> 32);
  }

  private static byte byteAt(long key, long offset) {
    return (byte) ((key + offset / Long.BYTES * ODD) >>> (offset % Long.BYTES * Byte.SIZE));
  }
}
