package io.rdmaasync.tools.interop;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.rdmaasync.Access;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.Received;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.tools.cli.TimedWait;
import io.rdmaasync.tools.cli.ToolException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;

/**
 * One end of an rping connection. In a round the client advertises a source, which the server
 * reads, and then a sink, to which the server writes the same text. The server answers each with a
 * go-ahead. The client ends the run by disconnecting.
 */
final class RpingProtocol implements AutoCloseable {
  /** An advertisement (address, key, length; big-endian) or a go-ahead (zeros). */
  private static final int MESSAGE_BYTES = 16;

  private static final int LETTERS = 'z' - 'A' + 1;

  private final QueuePair qp;
  private final TimedWait timedWait;
  private final Consumer<String> debug;
  private final MemoryRegion messages;
  private final MemorySlice incoming;
  private final MemorySlice outgoing;
  private CompletableFuture<Received> next;

  /** Posts the first receive. On iWARP a server must do that before the connection is made. */
  RpingProtocol(QueuePair qp, TimedWait timedWait, Consumer<String> debug) {
    this.qp = qp;
    this.timedWait = timedWait;
    this.debug = debug;
    // The collector frees these bytes, so a last message stays readable after close().
    messages = qp.domain().register(Arena.ofAuto().allocate(2 * MESSAGE_BYTES));
    incoming = messages.slice(0, MESSAGE_BYTES);
    outgoing = messages.slice(MESSAGE_BYTES, MESSAGE_BYTES);
    next = qp.recv(incoming);
  }

  /** Returns the text of a round, from 0, with its closing NUL. */
  static byte[] payload(long round, int size) {
    // The C tool prints its counter as an int.
    var text = new StringBuilder("rdma-ping-" + (int) round + ": ");
    for (long letter = round; text.length() < size - 1; letter++) {
      text.append((char) ('A' + letter % LETTERS));
    }
    text.setLength(size - 1);
    return text.append('\0').toString().getBytes(ISO_8859_1);
  }

  /** Returns the bytes before the first NUL, as text that is safe to print. */
  static String printable(byte[] data) {
    return new String(data, ISO_8859_1).split("\0", 2)[0].replaceAll("[^ -~]", "?");
  }

  /** The client's source and sink. Each grants the one access that the server needs. */
  record Buffers(MemoryRegion source, MemoryRegion sink) {
    static Buffers allocate(QueuePair qp, int size) {
      return new Buffers(
          qp.domain().allocate(size, Access.REMOTE_READ),
          qp.domain().allocate(size, Access.REMOTE_WRITE));
    }
  }

  /** Plays one round as the client, and returns what the server wrote. */
  byte[] ping(Buffers buffers, byte[] data) {
    buffers.source().segment().copyFrom(MemorySegment.ofArray(data));
    buffers.sink().segment().fill((byte) 0);
    advertise(buffers.source().remote(), "source");
    advertise(buffers.sink().remote(), "sink");
    return buffers.sink().segment().toArray(JAVA_BYTE);
  }

  private void advertise(RemoteMemory memory, String name) {
    var out = outgoing.segment().asByteBuffer();
    out.putLong(memory.address()).putInt(memory.key()).putInt((int) memory.length());
    await(qp.send(outgoing), "the server to take a message");
    debug.accept("Advertised the " + name + ": " + memory);
    receive("the server's go-ahead");
  }

  /**
   * Plays one round as the server, and hands over what it read.
   *
   * @return false if the client had left instead
   */
  boolean pong(MemorySlice buffer, Consumer<byte[]> reader) {
    RemoteMemory source;
    try {
      source = receiveAdvertisement("source");
    } catch (CompletionException e) {
      if (isDisconnect(e)) {
        return false;
      }
      throw e;
    }
    if (source.length() > buffer.length()) {
      throw ToolException.failed(
          "the client offers %s bytes, but -S is %s; give the server at least the client's -S"
              .formatted(source.length(), buffer.length()));
    }
    MemorySlice data = buffer.slice(0, source.length());
    await(qp.read(data, source), "the read of the client's source");
    byte[] bytes = data.segment().toArray(JAVA_BYTE);
    int end = new String(bytes, ISO_8859_1).indexOf('\0') + 1;
    if (end == 0) {
      throw ToolException.failed("the client's data does not end with a NUL; is it rping?");
    }
    reader.accept(bytes);
    await(qp.send(outgoing), "the client to take a message");

    RemoteMemory sink = receiveAdvertisement("sink");
    if (sink.length() < end) {
      throw ToolException.failed(
          "the client's sink has %s bytes, too few for its %s of data"
              .formatted(sink.length(), end));
    }
    await(qp.write(data.slice(0, end), sink), "the write to the client's sink");
    try {
      await(qp.send(outgoing), "the client to take a message");
    } catch (CompletionException e) {
      // After its last round, the client's disconnect may overtake its acknowledgement.
      if (!isDisconnect(e)) {
        throw e;
      }
    }
    return true;
  }

  private RemoteMemory receiveAdvertisement(String name) {
    ByteBuffer in = receive("the client's " + name);
    var memory =
        RemoteMemory.of(in.getLong(0), Integer.toUnsignedLong(in.getInt(12)), in.getInt(8));
    debug.accept("The client's " + name + " is " + memory);
    return memory;
  }

  private ByteBuffer receive(String what) {
    long length = await(next, what).length();
    if (length != MESSAGE_BYTES) {
      throw ToolException.failed("Received bogus data, size " + length + "; is the peer rping?");
    }
    var message = ByteBuffer.wrap(incoming.segment().toArray(JAVA_BYTE));
    next = qp.recv(incoming);
    return message;
  }

  private <T> T await(CompletableFuture<T> future, String what) {
    return timedWait.await(future, () -> what + "; the peer is gone or unreachable");
  }

  /**
   * Returns whether the peer has left. A stock client sends no last message, so its normal end
   * looks the same as an abort.
   */
  private static boolean isDisconnect(CompletionException e) {
    return e.getCause() instanceof RdmaException cause
        && (cause.kind() == RdmaException.Kind.PEER_CLOSED
            || cause.kind() == RdmaException.Kind.PEER_LOST);
  }

  @Override
  public void close() {
    qp.close();
    messages.close();
  }
}
