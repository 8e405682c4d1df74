package io.rdmaasync.internal.soft;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.util.Map;
import java.util.Set;

/**
 * A mapped file with one end's rings. An access to a page that is missing is a {@link MappingFaults
 * fault}.
 */
final class RingFile implements RingMemory {
  private static final VarHandle WORD =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN)
          .withInvokeExactBehavior();

  /** The mode of a regular file that only its owner may read and write. */
  private static final int PRIVATE_FILE = 0100600;

  /** It is native, so that the JDK needs no temporary direct buffer to write it. */
  private static final ByteBuffer ZEROS = Arena.global().allocate(64 << 10).asByteBuffer();

  private final ByteBuffer mapped;

  private RingFile(FileChannel file, FileChannel.MapMode mode, Arena arena) throws IOException {
    mapped = file.map(mode, 0, BYTES, arena).asByteBuffer();
  }

  /** Creates an empty file that only this user can open. */
  static FileChannel create(Path path) throws IOException {
    return FileChannel.open(
        path,
        Set.of(CREATE_NEW, READ, WRITE),
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
  }

  /** Gives a new file its header and its small ring, and maps it. The large ring stays a hole. */
  static RingFile mapOwn(FileChannel file, byte[] token, Arena arena) throws IOException {
    allocate(file, 0, LARGE_START);
    var own = new RingFile(file, FileChannel.MapMode.READ_WRITE, arena);
    long salt = SoftProvider.RANDOM.nextLong();
    own.mapped.put(TOKEN, token);
    own.set(SALT, salt);
    MappingFaults.check();
    return own;
  }

  /** Maps the peer's file for reading, if it is as private as this end's and holds the token. */
  static RingFile mapPeers(Path path, Path ownPath, byte[] token, Arena arena) throws IOException {
    // This comes before the file is opened, since opening a stranger's pipe would block.
    Map<String, Object> found = Files.readAttributes(path, "unix:uid,mode", NOFOLLOW_LINKS);
    Object user = Files.getAttribute(ownPath, "unix:uid", NOFOLLOW_LINKS);
    if (!found.equals(Map.of("uid", user, "mode", PRIVATE_FILE))) {
      throw new IOException(path + " is not a private file of this user");
    }
    try (FileChannel file = FileChannel.open(path, READ, NOFOLLOW_LINKS)) {
      var peers = new RingFile(file, FileChannel.MapMode.READ_ONLY, arena);
      byte[] written = new byte[token.length];
      peers.mapped.get(TOKEN, written);
      MappingFaults.check();
      if (!MessageDigest.isEqual(written, token)) {
        throw new IOException(path + " does not hold the peer's token");
      }
      return peers;
    }
  }

  /**
   * Has the file system set pages aside. If it is full, a write throws, where a first touch of the
   * mapping would fault.
   */
  static void allocate(FileChannel file, int from, int to) throws IOException {
    for (int at = from; at < to; ) {
      at += file.write(ZEROS.slice(0, Math.min(ZEROS.capacity(), to - at)), at);
    }
  }

  @Override
  public long get(int at) {
    return (long) WORD.getAcquire(mapped, at);
  }

  @Override
  public void set(int at, long value) {
    WORD.setRelease(mapped, at, value);
  }

  @Override
  public void fence() {
    VarHandle.fullFence();
  }

  @Override
  public void copyFrom(ByteBuffer source, int at, int bytes) {
    int position = source.position();
    mapped.put(at, source, position, bytes);
    source.position(position + bytes);
  }

  @Override
  public void copyTo(ByteBuffer target, int at, int bytes) {
    int position = target.position();
    target.put(position, mapped, at, bytes).position(position + bytes);
  }
}
