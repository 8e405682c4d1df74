package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.await;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledHeapByteBuf;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ScatteringByteChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** The heap may run out just as a heartbeat is read. That must not end the connection. */
class HeartbeatOnFullHeapTest {
  /** Gives buffers of which the first to be filled finds no heap. */
  private static final class FailingOnce extends AbstractByteBufAllocator {
    final AtomicInteger reads = new AtomicInteger();

    @Override
    protected ByteBuf newHeapBuffer(int capacity, int maxCapacity) {
      return new UnpooledHeapByteBuf(this, capacity, maxCapacity) {
        @Override
        public int setBytes(int index, ScatteringByteChannel in, int length) throws IOException {
          if (reads.getAndIncrement() == 0) {
            throw new OutOfMemoryError("on purpose");
          }
          return super.setBytes(index, in, length);
        }
      };
    }

    @Override
    protected ByteBuf newDirectBuffer(int capacity, int maxCapacity) {
      return newHeapBuffer(capacity, maxCapacity);
    }

    @Override
    public boolean isDirectBufferPooled() {
      return false;
    }
  }

  @Test
  void aReadThatFindsNoHeapIsMadeAgain() throws IOException {
    var anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (var listener = ServerSocketChannel.open().bind(anyPort);
        var peer = SocketChannel.open(listener.getLocalAddress())) {
      var socket =
          new FramedSocket<Byte>(listener.accept(), in -> in.isReadable() ? in.readByte() : null);
      try {
        var allocator = new FailingOnce();
        socket.channel().config().setAllocator(allocator);
        socket.start();

        peer.write(ByteBuffer.wrap("x".getBytes(US_ASCII)));

        assertThat(await(socket.next().toCompletableFuture())).isEqualTo((byte) 'x');
        assertThat(allocator.reads).hasValueGreaterThan(1);
        assertThat(socket.hasEnded()).isFalse();
      } finally {
        socket.close(new byte[0], false);
      }
    }
  }

  @Test
  void decodingHeartbeatsAllocatesNothing() {
    var decoder = new HandshakeDecoder();
    decoder.skipMagic();
    byte[] first = {HandshakeFrame.ABORT, 0, 0};
    assertThat(decoder.decode(Unpooled.wrappedBuffer(first))).isNotNull();
    int count = 1000;
    ByteBuf heartbeats = Unpooled.buffer();
    for (int i = 0; i < count; i++) {
      heartbeats.writeBytes(HandshakeFrame.Signal.HEARTBEAT.encode());
    }
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    long before = threads.getCurrentThreadAllocatedBytes();
    HandshakeFrame frame = decoder.decode(heartbeats);
    long allocated = threads.getCurrentThreadAllocatedBytes() - before;

    assertThat(frame).isNull();
    assertThat(heartbeats.isReadable()).isFalse();
    assertThat(allocated).as("bytes for %d heartbeats", count).isLessThan(count);
  }
}
