package io.rdmaasync.internal.connect;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledHeapByteBuf;
import io.netty.channel.ChannelId;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.rdmaasync.internal.runtime.Shortage;
import java.nio.channels.SocketChannel;
import java.util.concurrent.atomic.AtomicLong;

/** Netty channels that need no native memory, print no warning and outlast a full heap. */
final class NettyChannels {
  private static final ByteBufAllocator HEAP = new HeapAllocator();
  private static final AtomicLong IDS = new AtomicLong();

  private NettyChannels() {}

  static NioSocketChannel wrap(SocketChannel socket) {
    var channel = new RetryingChannel(socket);
    // A failed write must not close the socket, since the peer's last frames may still be unread.
    channel.config().setAllocator(HEAP).setAutoClose(false);
    return channel;
  }

  /** Netty's own ids warn on a host that has no hardware address. */
  static ChannelId nextId() {
    return new Id(IDS.incrementAndGet());
  }

  /**
   * Reads and writes again after the heap ran out, where Netty would close a healthy socket. Both
   * allocate before they move any byte.
   */
  private static final class RetryingChannel extends NioSocketChannel {
    RetryingChannel(SocketChannel socket) {
      super(socket);
    }

    @Override
    protected ChannelId newId() {
      return nextId();
    }

    @Override
    protected int doReadBytes(ByteBuf target) throws Exception {
      for (int tries = 1; ; tries++) {
        try {
          return super.doReadBytes(target);
        } catch (OutOfMemoryError e) {
          Shortage.recoverFrom(e, tries);
        }
      }
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer messages) throws Exception {
      for (int tries = 1; ; tries++) {
        try {
          super.doWrite(messages);
          return;
        } catch (OutOfMemoryError e) {
          Shortage.recoverFrom(e, tries);
        }
      }
    }
  }

  private record Id(long number) implements ChannelId {
    @Override
    public String asShortText() {
      return Long.toHexString(number);
    }

    @Override
    public String asLongText() {
      return asShortText();
    }

    @Override
    public int compareTo(ChannelId other) {
      return asLongText().compareTo(other.asLongText());
    }
  }

  /** Netty's allocators give direct buffers for I/O, each of which costs a shared arena. */
  private static final class HeapAllocator extends AbstractByteBufAllocator {
    @Override
    protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
      // Netty would close a healthy socket that it cannot read.
      Shortage.awaitHeap();
      for (int tries = 1; ; tries++) {
        try {
          return new UnpooledHeapByteBuf(this, initialCapacity, maxCapacity);
        } catch (OutOfMemoryError e) {
          Shortage.recoverFrom(e, tries);
        }
      }
    }

    @Override
    protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
      return newHeapBuffer(initialCapacity, maxCapacity);
    }

    @Override
    public boolean isDirectBufferPooled() {
      return false;
    }
  }
}
