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
 * @param target the number of the listener's queue pair
 * @param source the dialler's address; its ticket is the token that it presents
 */
record LinkHello(boolean shares, int target, Address source) {
  static final int BYTES = 48;
  static final int TOKEN_BYTES = 16;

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

  static final String UPGRADE =
      "the peer's software device is of another version of rdma-async; upgrade both ends to the same release";

  private static final int MAGIC = 0x52415344; // RASD
  private static final byte VERSION = 1;

  ByteBuffer encode() {
    return ByteBuffer.allocate(BYTES)
        .putInt(MAGIC)
        .put(VERSION)
        .put((byte) (shares ? 1 : 0))
        .putChar((char) source.lid())
        .put(source.gid().toBytes())
        .putInt(source.queuePairNumber())
        .putInt(target)
        .put(source.ticket())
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
    boolean shares = (in.get() & 1) != 0;
    int lid = in.getChar();
    byte[] gid = new byte[16];
    in.get(gid);
    int number = in.getInt();
    int target = in.getInt();
    byte[] token = new byte[TOKEN_BYTES];
    in.get(token);
    return new LinkHello(shares, target, new Address(lid, Gid.fromBytes(gid), number, token));
  }
}
