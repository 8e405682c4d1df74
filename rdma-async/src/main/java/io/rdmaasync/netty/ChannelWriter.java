package io.rdmaasync.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;

/**
 * Moves flushed messages to a channel's link. What does not fit stays in Netty's outbound buffer,
 * from which Netty works out whether the channel is writable.
 */
final class ChannelWriter {
  private static final int MAX_BUFFERS_PER_WRITE = 1024;

  /** With the config's spin count, this bounds how long one channel holds its loop. */
  private static final int MAX_BYTES_PER_WRITE = 256 << 10;

  private final LoopMember member;
  private volatile boolean waiting;

  ChannelWriter(LoopMember member) {
    this.member = member;
  }

  /** Returns whether flushed messages wait for the member's next signal. */
  boolean isWaiting() {
    return waiting;
  }

  void resume() {
    waiting = false;
  }

  /** Leaves the rest for the loop's next turn. */
  void postpone() {
    member.signal();
    waiting = true;
  }

  void write(ChannelOutboundBuffer messages, Link link, int spins) throws IOException {
    // A write's listener may close the channel or shut its output down, which empties the buffer.
    for (int left = spins; !messages.isEmpty(); left--) {
      if (left == 0) {
        postpone();
        return;
      }
      if (!writeNext(messages, link)) {
        waiting = true;
        return;
      }
    }
  }

  /** Returns false if the link is full. */
  private static boolean writeNext(ChannelOutboundBuffer messages, Link link) throws IOException {
    Object message = messages.current();
    if (message instanceof FileRegion region) {
      return writeRegion(messages, region, link);
    }
    if (!((ByteBuf) message).isReadable()) {
      messages.remove();
      return true;
    }
    ByteBuffer[] buffers = messages.nioBuffers(MAX_BUFFERS_PER_WRITE, MAX_BYTES_PER_WRITE);
    int count = messages.nioBufferCount();
    long written = link.write(buffers, count);

    boolean tookAll = !buffers[count - 1].hasRemaining();
    messages.removeBytes(written);
    return tookAll;
  }

  private static boolean writeRegion(ChannelOutboundBuffer messages, FileRegion region, Link link)
      throws IOException {
    var target = new RegionTarget(link);
    if (region.transferred() < region.count()) {
      messages.progress(region.transferTo(target, region.transferred()));
    }
    if (region.transferred() >= region.count()) {
      messages.remove();
      return true;
    }
    return !target.full;
  }

  /** Takes one write's worth of a region, and notes whether the link filled up first. */
  private static final class RegionTarget implements WritableByteChannel {
    private final Link link;
    private int allowance = MAX_BYTES_PER_WRITE;
    private boolean full;

    RegionTarget(Link link) {
      this.link = link;
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
      if (full || allowance <= 0 || !source.hasRemaining()) {
        return 0;
      }
      int written = (int) link.write(new ByteBuffer[] {source}, 1);
      full = source.hasRemaining();
      allowance -= written;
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
