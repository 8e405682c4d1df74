package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The two files of a shared-memory link, as one end holds them. Each end writes only its own, and
 * maps the peer's for reading. The methods that change them do file I/O.
 */
final class RingFiles {
  private final RingFolder folder;
  private final Path ownPath;
  private final Path peersPath;
  private final boolean isWithinLimit;
  private boolean closed;
  private @Nullable Arena arena;

  /** It stays open, since the file has no name by which to grow it later. */
  private @Nullable FileChannel channel;

  private @Nullable RingFile own;
  private @Nullable RingFile peers;

  RingFiles(RingFolder folder, byte[] name, boolean dialled) {
    this.folder = folder;
    ownPath = folder.file(name, dialled);
    peersPath = folder.file(name, !dialled);
    isWithinLimit = folder.quota.take();
  }

  /** Makes this end's file. */
  @SuppressWarnings("MustBeClosedChecker") // close() does
  void createOwn(byte[] token) throws IOException {
    if (!isWithinLimit) {
      throw new IOException(
          "this process has " + folder.quota.mostLinks + " links in shared memory");
    }
    folder.sweepIfDue();
    folder.requireRoom(RingMemory.LARGE_START);
    arena = Arena.ofShared();
    channel = RingFile.create(ownPath);
    own = RingFile.mapOwn(channel, token, arena);
  }

  /** Maps the file that the peer says it has made. */
  void mapPeers(byte[] token) throws IOException {
    peers = RingFile.mapPeers(peersPath, ownPath, token, requireNonNull(arena));
  }

  RingMemory own() {
    return requireNonNull(own);
  }

  RingMemory peers() {
    return requireNonNull(peers);
  }

  void removeNames() {
    RingFolder.remove(ownPath);
    RingFolder.remove(peersPath);
  }

  /** Gives this end's large ring its pages, and returns whether there was room. */
  boolean grow() {
    try {
      folder.requireRoom(RingMemory.LARGE_BYTES);
      RingFile.allocate(requireNonNull(channel), RingMemory.LARGE_START, RingMemory.BYTES);
      return true;
    } catch (IOException e) {
      Sockets.debug("A link in shared memory goes on with its small ring", e);
      shrink();
      return false;
    }
  }

  /** Frees the large ring's pages, in both processes. Neither may be using them. */
  void shrink() {
    try {
      requireNonNull(channel).truncate(RingMemory.LARGE_START);
    } catch (IOException e) {
      Sockets.debug("A link in shared memory cannot free its large ring", e);
    }
  }

  /** Unmaps both files. It may be called again. */
  void close() {
    Sockets.close(channel);
    if (arena != null) {
      arena.close();
      arena = null;
    }
    if (!closed) {
      closed = true;
      folder.quota.giveBack();
    }
  }
}
