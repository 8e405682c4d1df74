package io.rdmaasync.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import org.jspecify.annotations.Nullable;

/**
 * Moves flushed messages to a channel's link. What does not fit stays in Netty's outbound buffer,
 * from which Netty works out whether the channel is writable. When the output ends, the link gets
 * the rest at once.
 */
final class ChannelWriter {
  private static final int MAX_BUFFERS_PER_WRITE = 1024;

  /** With the config's spin count, this bounds how long one channel holds its loop. */
  private static final int MAX_BYTES_PER_WRITE = 256 << 10;

  private final ChannelOutboundBuffer messages;
  private final LoopMember member;
  private final RegionWriter regions = new RegionWriter(MAX_BYTES_PER_WRITE);
  private volatile boolean waiting;

  /**
   * The bytes at the head of the outbound buffer that the link has already. A write's listener may
   * close the channel before the next write has been removed, and that must not be sent twice.
   */
  private long taken;

  /** Whether an error has left it unknown which bytes the link has. */
  private boolean broken;

  private boolean ended;

  /** Whether the writes that were handed over must not succeed yet. */
  private boolean held;

  /** Why the writes that are left fail. */
  private @Nullable Throwable failure;

  ChannelWriter(ChannelOutboundBuffer messages, LoopMember member) {
    this.messages = messages;
    this.member = member;
  }

  /** NIO and epoll copy a heap buffer within the write, so programs refill its array at once. */
  static Object filter(Object message, ByteBufAllocator allocator) {
    if (message instanceof FileRegion) {
      return message;
    }
    if (!(message instanceof ByteBuf bytes)) {
      throw new UnsupportedOperationException(
          "unsupported message type: %s (expected: ByteBuf, FileRegion)"
              .formatted(message.getClass().getSimpleName()));
    }
    if (bytes.isDirect()) {
      return bytes;
    }
    int size = bytes.readableBytes();
    ByteBuf copy = Unpooled.EMPTY_BUFFER;
    if (size > 0) {
      copy =
          allocator.isDirectBufferPooled()
              ? allocator.directBuffer(size)
              : allocator.heapBuffer(size);
      copy.writeBytes(bytes, bytes.readerIndex(), size);
    }
    ReferenceCountUtil.safeRelease(bytes);
    return copy;
  }

  /** Returns whether flushed messages wait for the member's next signal. */
  boolean isWaiting() {
    return waiting;
  }

  long waitingBytes() {
    return waiting ? messages.totalPendingWriteBytes() : 0;
  }

  void resume() {
    waiting = false;
  }

  /** Leaves the rest for the loop's next turn. */
  void postpone() {
    member.signal();
    waiting = true;
  }

  void write(Link link, int spins) throws IOException {
    if (broken) {
      throw new IOException("an earlier write of this channel failed", failure);
    }
    try {
      boolean room = true;
      // A write's listener may close the channel or shut its output down.
      for (int left = spins; link.maySucceed(); left--) {
        removeWritten();
        if (ended || messages.isEmpty()) {
          return;
        }
        if (!room) {
          break;
        }
        if (left == 0) {
          postpone();
          return;
        }
        room = writeNext(link);
      }
      waiting = true;
    } catch (IOException | RuntimeException | Error e) {
      broken |= !link.refusesWrites();
      throw e;
    }
  }

  /** Returns false if the link is full. */
  private boolean writeNext(Link link) throws IOException {
    if (messages.current() instanceof FileRegion region) {
      boolean room = regions.write(region, link);
      messages.progress(regions.takeProgress());
      return room;
    }
    ByteBuffer[] buffers = messages.nioBuffers(MAX_BUFFERS_PER_WRITE, MAX_BYTES_PER_WRITE);
    int count = messages.nioBufferCount();
    taken += link.write(buffers, count);
    return !buffers[count - 1].hasRemaining();
  }

  /** Completes the writes that the link has all of, which runs their listeners. */
  private void removeWritten() {
    for (Object message; (message = messages.current()) != null; ) {
      if (held) {
        return;
      }
      if (message instanceof FileRegion region) {
        if (!regions.finish(region)) {
          return;
        }
      } else if (!takeOut((ByteBuf) message)) {
        return;
      }
      messages.remove();
    }
    messages.removeBytes(0); // has Netty forget the views of the buffers
  }

  /** Returns whether the link has all of the oldest message. */
  private boolean takeOut(ByteBuf bytes) {
    int size = bytes.readableBytes();
    if (size > taken) {
      long part = taken;
      taken = 0;
      messages.removeBytes(part);
      return false;
    }
    if (size > 0) {
      messages.progress(size);
    }
    if (size > taken) {
      return false; // a listener of the progress has ended the output
    }
    taken -= size;
    return true;
  }

  /**
   * Gives the link all that was flushed, for an output that is about to end. If that fails, the
   * peer gets a reset in place of the end. No listener runs before {@link #settle}.
   */
  void handOver(Link link) {
    if (ended) {
      return;
    }
    ended = true;
    waiting = false;
    var rest = new Rest(link);
    try {
      if (!broken) {
        messages.forEachFlushedMessage(rest);
      }
    } catch (Exception | Error e) {
      rest.whole = false;
      failure = e;
    }
    if (broken || !rest.whole) {
      link.noteLoss();
    }
  }

  /** Keeps a later flush from completing the writes that were handed over. */
  void holdUntilSettled() {
    held = true;
  }

  /** Completes the writes that were handed over. Netty fails those that are left. */
  void settle() {
    held = false;
    if (!broken) {
      removeWritten();
    }
    Throwable cause = failure;
    while (cause != null && messages.remove(cause)) {
      // They say why, where Netty would only say that the channel is closed.
    }
  }

  /** Frees what a region that was under way has needed. */
  void close() {
    regions.close();
  }

  /** Has the output end with a reset, after an error that may have left a gap. */
  void breakOff(Throwable error) {
    broken = true;
    failure = error;
  }

  private final class Rest implements ChannelOutboundBuffer.MessageProcessor {
    private final Target target;
    private long skip = taken;
    boolean whole = true;

    Rest(Link link) {
      target = new Target(link);
    }

    @Override
    public boolean processMessage(Object message) throws IOException {
      whole =
          message instanceof FileRegion region
              ? regions.handOver(region, target)
              : add((ByteBuf) message);
      return whole;
    }

    private boolean add(ByteBuf bytes) throws IOException {
      int from = (int) Math.min(skip, bytes.readableBytes());
      skip -= from;
      for (ByteBuffer part :
          bytes.nioBuffers(bytes.readerIndex() + from, bytes.readableBytes() - from)) {
        taken += target.write(part);
      }
      return !target.full;
    }
  }

  /** Takes an output's last bytes, and notes whether there were too many. */
  private static final class Target implements WritableByteChannel {
    private final Link link;
    private boolean full;

    Target(Link link) {
      this.link = link;
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
      int written = link.writeWithoutWaiting(source);
      full = source.hasRemaining();
      return written;
    }

    @Override
    public boolean isOpen() {
      return link.isOpen();
    }

    @Override
    public void close() {
      // The link belongs to the channel.
    }
  }
}
