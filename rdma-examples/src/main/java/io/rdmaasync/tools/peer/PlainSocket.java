package io.rdmaasync.tools.peer;

import io.rdmaasync.RdmaException;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/**
 * A blocking TCP socket that carries messages of one size, for {@code --compare-tcp}. As in iperf3,
 * each message is one write from native memory, and there is no header.
 *
 * <p>A socket serves all the passes of a trial, so that its window has grown before the measured
 * one. A pass therefore ends in the stream: with one byte of {@link #END} where a message would
 * start, which the receiver answers.
 *
 * <p>One thread at a time may use it, and any may close it. The monitor only keeps the buffer from
 * being freed during a read or write.
 */
public final class PlainSocket implements AutoCloseable {
  /** The largest message. */
  public static final long MAX_BYTES = 1 << 30;

  /** A receiver takes as many small messages in one read as fit this, which is iperf3's block. */
  private static final int READ_BYTES = 128 << 10;

  private static final byte END = 1;

  private final SocketChannel channel;
  private final int size;
  private final Arena arena = Arena.ofShared();
  private final MemorySegment memory;
  private final ByteBuffer buffer;

  /** Where the message that {@link #receive} took last starts in the buffer. */
  private int start;

  private int next;

  /** A socket that streams into this end reads ahead. One that answers each message must not. */
  public PlainSocket(SocketChannel channel, long size, boolean readsAhead) {
    this.channel = channel;
    this.size = (int) size;
    memory = arena.allocate(readsAhead ? Math.max(1, READ_BYTES / size) * size : size, 4096);
    buffer = memory.fill((byte) 0x5a).asByteBuffer();
  }

  /** Returns the last message that arrived, or the next to be sent, without its first byte. */
  public MemorySegment content() {
    return memory.asSlice(start + 1L, size - 1L);
  }

  /** Writes the message, and returns when the kernel has it. */
  public synchronized void send() {
    write(size, (byte) 0);
  }

  /** Tells the receiver that the pass is over. {@link #awaitEnd} must follow. */
  public synchronized void sendEnd() {
    write(1, END);
  }

  /** Waits until the receiver has read all of the pass. */
  public synchronized void awaitEnd() {
    buffer.clear().limit(1);
    read();
    buffer.clear();
  }

  /** Waits for a whole message. Returns false, and answers, if the pass ends instead. */
  public synchronized boolean receive() {
    if (next == buffer.capacity()) {
      next = 0;
      buffer.clear();
    }
    while (buffer.position() < next + 1) {
      read();
    }
    if (buffer.get(next) == END) {
      write(1, END);
      return false;
    }
    while (buffer.position() < next + size) {
      read();
    }
    start = next;
    next += size;
    return true;
  }

  private void write(int bytes, byte first) {
    try {
      buffer.clear().put(0, first).limit(bytes);
      while (buffer.hasRemaining()) {
        channel.write(buffer);
      }
      buffer.clear();
      next = 0;
    } catch (IOException e) {
      throw lost(e);
    }
  }

  private void read() {
    try {
      if (channel.read(buffer) < 0) {
        throw new EOFException("the peer closed it");
      }
    } catch (IOException e) {
      throw lost(e);
    }
  }

  private static RdmaException lost(IOException e) {
    String why = e.getMessage() == null ? "it was closed" : e.getMessage();
    return new RdmaException(
        RdmaException.Kind.PEER_LOST, "a socket of --compare-tcp ended: " + why, e);
  }

  @Override
  public void close() {
    try {
      channel.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      synchronized (this) {
        arena.close();
      }
    }
  }
}
