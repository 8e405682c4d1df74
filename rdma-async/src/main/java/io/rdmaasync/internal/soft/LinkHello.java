package io.rdmaasync.internal.soft;

import io.rdmaasync.Gid;
import io.rdmaasync.internal.provider.Address;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The first message on a link's TCP connection, from the end that dialled. The listener answers
 * with one byte.
 *
 * @param shares whether the dialler's queue pair has a shared receive queue
 * @param ringName the random name for the link's files, if the dialler offers shared memory
 * @param target the number of the listener's queue pair
 * @param source the dialler's address; its ticket is the token that it presents
 */
@SuppressWarnings("ArrayRecordComponent") // never compared, and never changed
record LinkHello(boolean shares, byte @Nullable [] ringName, int target, Address source) {
  static final int BYTES = 64;
  static final int TOKEN_BYTES = 16;
  static final int NAME_BYTES = 16;

  static final byte WELCOME = 1;

  /** The same as {@link #WELCOME}, from a queue pair with a shared receive queue. */
  static final byte WELCOME_SHARED = 2;

  /**
   * The queue pair exists, but does not take this connection now. The dialler should try again
   * later.
   */
  static final byte NOT_YET = 3;

  static final byte REFUSED = 4;

  /** The hello is of another version of the link. */
  static final byte OTHER_VERSION = 5;

  /** This is added to a welcome if a {@link RingSetup} follows. */
  static final byte TRY_RINGS = 16;

  static final String UPGRADE =
      "the peer's software device is of another version of rdma-async; upgrade both ends to the same release";

  private static final int MAGIC = 0x52415344; // RASD
  private static final byte VERSION = 2;
  private static final int SHARES = 1;
  private static final int OFFERS_RINGS = 2;

  /** Returns whether an answer accepts the hello. */
  static boolean isWelcome(byte answer) {
    int code = answer & ~TRY_RINGS;
    return code == WELCOME || code == WELCOME_SHARED;
  }

  ByteBuffer encode() {
    return ByteBuffer.allocate(BYTES)
        .putInt(MAGIC)
        .put(VERSION)
        .put((byte) ((shares ? SHARES : 0) | (ringName == null ? 0 : OFFERS_RINGS)))
        .putChar((char) source.lid())
        .put(source.gid().toBytes())
        .putInt(source.queuePairNumber())
        .putInt(target)
        .put(source.ticket())
        .put(ringName == null ? new byte[NAME_BYTES] : ringName)
        .flip();
  }

  /** Returns whether the bytes before the position begin a hello of another version. */
  static boolean isOfOtherVersion(ByteBuffer read) {
    return read.position() > Integer.BYTES
        && read.getInt(0) == MAGIC
        && read.get(Integer.BYTES) != VERSION;
  }

  /** Reads {@link #BYTES} bytes, and returns null if they are not a hello. */
  static @Nullable LinkHello decode(ByteBuffer in) {
    if (in.getInt() != MAGIC || in.get() != VERSION) {
      return null;
    }
    int flags = in.get();
    int lid = in.getChar();
    byte[] gid = new byte[16];
    in.get(gid);
    int number = in.getInt();
    int target = in.getInt();
    byte[] token = new byte[TOKEN_BYTES];
    in.get(token);
    byte[] name = new byte[NAME_BYTES];
    in.get(name);
    return new LinkHello(
        (flags & SHARES) != 0,
        (flags & OFFERS_RINGS) == 0 ? null : name,
        target,
        new Address(lid, Gid.fromBytes(gid), number, token));
  }
}
