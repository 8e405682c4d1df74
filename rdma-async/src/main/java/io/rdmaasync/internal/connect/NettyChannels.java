package io.rdmaasync.internal.connect;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledHeapByteBuf;
import io.netty.channel.ChannelId;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.rdmaasync.internal.runtime.KeepAlive;
import io.rdmaasync.internal.runtime.Shortage;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.concurrent.atomic.AtomicLong;

/** Netty channels that need no native memory, print no warning, and wait while the heap is full. */
final class NettyChannels {
  private static final ByteBufAllocator HEAP = new HeapAllocator();
  private static final AtomicLong IDS = new AtomicLong();

  private NettyChannels() {}

  static NioSocketChannel wrap(SocketChannel socket) {
    try {
      KeepAlive.DEFAULT.applyTo(socket);
    } catch (IOException e) {
      FailureLog.debug("A socket took no keep-alive", e); // it is broken, which reading will show
    }
    var channel =
        new NioSocketChannel(socket) {
          @Override
          protected ChannelId newId() {
            return new Id(IDS.incrementAndGet());
          }
        };
    // A failed write must not close the socket, since the peer's last frames may still be unread.
    channel.config().setAllocator(HEAP).setAutoClose(false);
    return channel;
  }

  /** Netty's own ids warn on a host that has no hardware address. */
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
      return new UnpooledHeapByteBuf(this, initialCapacity, maxCapacity);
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
