package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.runtime.LibraryThreads;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;

/**
 * Rings in shared memory as a wire. The link's socket stays, and carries three things:
 *
 * <ol>
 *   <li>a {@link #BELL} for each time that the {@link Doorbell} rings;
 *   <li>when the link ends, {@link #LAST_FRAMES} and then the frames that follow all in the rings,
 *       so that closing never has to wait for room there;
 *   <li>its own end, which is how the death of a peer is noticed. Nothing here has a time limit, so
 *       a peer that is only paused keeps its link.
 * </ol>
 */
final class RingWire implements Wire, BusyRings.Rings {
  static final byte BELL = 0;
  static final byte LAST_FRAMES = 1;

  private static final ByteBuffer BELL_BYTE = Arena.global().allocate(1).asByteBuffer();

  /** Usually one bell waits. This bounds the work for a peer that sends nothing else. */
  private static final int MAX_BELLS_AT_ONCE = 4096;

  private final SocketChannel socket;
  private final SocketWire socketWire;
  private final RingFiles files;
  private final StagingBuffer.Pool pool;
  private final Doorbell doorbell;
  private final RingWriter writer;
  private final RingReader reader;
  private final LargeRing large;
  private final ByteBuffer bell = BELL_BYTE.duplicate();

  private boolean socketReadable;

  /** Whether the peer writes no more records, so that the socket has the rest of the stream. */
  private boolean peerLeft;

  /** The start of the last frames, which was read with the bells. */
  private ByteBuffer readAhead = NOTHING;

  /** The task has {@link #maintain} called soon, and any thread may run it. */
  RingWire(SocketChannel socket, RingFiles files, StagingBuffer.Pool pool, Runnable submit) {
    this.socket = socket;
    this.socketWire = new SocketWire(socket);
    this.files = files;
    this.pool = pool;
    doorbell = new Doorbell(files.own(), files.peers(), this::wakePeer);
    writer = new RingWriter(files.own(), files.peers(), doorbell);
    reader = new RingReader(files.own(), files.peers(), doorbell);
    MappingFaults.check();
    large = new LargeRing(files, writer, submit);
  }

  private void wakePeer() {
    try {
      // If the socket is full, the peer has bells enough to wake it.
      socket.write(bell.clear());
    } catch (IOException e) {
      // The peer has gone, and reading the socket will say so.
    }
  }

  @Override
  public void noteSocketReadable() {
    socketReadable = true;
  }

  @Override
  public long read(ByteBuffer first, ByteBuffer second) throws IOException {
    if (socketReadable && !peerLeft) {
      socketReadable = false;
      takeBells();
    }
    long bytes;
    boolean ringsDone;
    try {
      bytes = reader.read(first);
      if (!first.hasRemaining()) {
        bytes += reader.read(second);
      }
      ringsDone = peerLeft && !reader.hasRecord();
      MappingFaults.check();
    } catch (InternalError e) {
      throw cutShort();
    }
    return ringsDone ? readLastFrames(first, second, bytes) : bytes;
  }

  private void takeBells() throws ProtocolException {
    StagingBuffer staging = pool.take();
    ByteBuffer in = staging.buffer.limit(MAX_BELLS_AT_ONCE);
    try {
      try {
        peerLeft = socket.read(in) < 0;
      } catch (IOException e) {
        // What the peer wrote into its rings before it went still counts.
        peerLeft = true;
      }
      for (in.flip(); in.hasRemaining(); ) {
        byte next = in.get();
        if (next == LAST_FRAMES) {
          peerLeft = true;
          readAhead = ByteBuffer.allocate(in.remaining()).put(in).flip();
        } else if (next != BELL) {
          throw new ProtocolException("the socket of a link in shared memory carries " + next);
        }
      }
    } finally {
      pool.give(staging);
    }
  }

  /** Reads on from the socket, after so many bytes from the rings. */
  private long readLastFrames(ByteBuffer first, ByteBuffer second, long fromRings)
      throws IOException {
    long bytes = fromRings + takeReadAhead(first) + takeReadAhead(second);
    try {
      long more = socketWire.read(first, second);
      return bytes == 0 ? more : bytes + Math.max(more, 0);
    } catch (IOException e) {
      if (bytes == 0) {
        throw e;
      }
      return bytes; // the next read meets the end again
    }
  }

  private int takeReadAhead(ByteBuffer into) {
    int bytes = Math.min(readAhead.remaining(), into.remaining());
    for (int i = 0; i < bytes; i++) {
      into.put(readAhead.get());
    }
    return bytes;
  }

  @Override
  public long write(ByteBuffer first, ByteBuffer second) throws IOException {
    long bytes;
    try {
      large.choose();
      bytes = writer.write(first, second);
      MappingFaults.check();
    } catch (InternalError e) {
      throw cutShort();
    }
    if (first.hasRemaining() || second.hasRemaining()) {
      large.noteFull();
    }
    return bytes;
  }

  @Override
  public void maintain() throws IOException {
    try {
      large.maintain();
    } catch (InternalError e) {
      throw cutShort();
    }
  }

  private static ProtocolException cutShort() {
    return new ProtocolException(
        "its shared memory, or a file that it has registered, was cut short; do not truncate"
            + " files that are mapped");
  }

  @Override
  public int readyOps(boolean wantsRoom) {
    int ops =
        (reader.hasRecord() ? SelectionKey.OP_READ : 0)
            | (wantsRoom && writer.mayHaveRoom() ? SelectionKey.OP_WRITE : 0);
    MappingFaults.check();
    return ops;
  }

  @Override
  public void announceSleep(boolean wantsRoom) {
    doorbell.announceSleep(wantsRoom);
    MappingFaults.check();
  }

  @Override
  public void announceAwake() {
    doorbell.announceAwake();
    MappingFaults.check();
  }

  @Override
  public ByteBuffer lastBytes(ByteBuffer frames) {
    return ByteBuffer.allocate(1 + frames.remaining()).put(LAST_FRAMES).put(frames).flip();
  }

  @Override
  public void release() {
    large.stop();
    // Unmapping stops every thread in turn, which takes too long for a poller.
    LibraryThreads.release().execute(files::close);
  }
}
