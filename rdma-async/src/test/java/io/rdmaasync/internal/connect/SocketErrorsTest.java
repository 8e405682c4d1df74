package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.await;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** An error in the work on a handshake's socket ends that socket alone, with its cause. */
class SocketErrorsTest {
  enum Step {
    READ,
    DECODE,
    DELIVER,
    WRITE,
    TICK
  }

  private static final Duration TICK = Duration.ofMillis(10);

  @ParameterizedTest
  @EnumSource
  void anErrorEndsThatSocketAloneWithItsCause(Step step) throws IOException {
    for (Error error : List.of(new OutOfMemoryError("on purpose"), new AssertionError("a bug"))) {
      var anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      try (var listener = ServerSocketChannel.open().bind(anyPort);
          var peer = SocketChannel.open(listener.getLocalAddress());
          var otherPeer = SocketChannel.open(listener.getLocalAddress())) {
        Consumer<Step> reach =
            at -> {
              if (at == step) {
                throw error;
              }
            };
        var socket = open(listener.accept(), reach);
        var other = open(listener.accept(), _ -> {});
        try {
          socket.subscribe(_ -> reach.accept(Step.DELIVER), _ -> {});
          socket.repeat(TICK, () -> reach.accept(Step.TICK));
          socket.send(new byte[1]);
          peer.write(ByteBuffer.wrap("x".getBytes(US_ASCII)));

          RdmaException cause = await(socket.ended().toCompletableFuture());
          assertThat(cause.getCause()).isSameAs(error);
          assertThat(cause.kind())
              .isEqualTo(error instanceof OutOfMemoryError ? Kind.RESOURCES : Kind.BROKEN);
          otherPeer.write(ByteBuffer.wrap("y".getBytes(US_ASCII)));
          assertThat(await(other.next().toCompletableFuture())).isEqualTo((byte) 'y');
        } finally {
          socket.close(new byte[0], false);
          other.close(new byte[0], false);
        }
      }
    }
  }

  /** A handshake that has seen its RDMA path break asks the socket, whose cause says more. */
  @Test
  void aSocketThatHasEndedGivesItsLastMessageAndThenItsCause() throws IOException {
    var anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (var listener = ServerSocketChannel.open().bind(anyPort);
        var peer = SocketChannel.open(listener.getLocalAddress())) {
      var socket = open(listener.accept(), _ -> {});
      peer.write(ByteBuffer.wrap("x".getBytes(US_ASCII)));
      peer.shutdownOutput();
      RdmaException cause = await(socket.ended().toCompletableFuture());
      socket.close(new byte[0], false);

      assertThat(socket.next()).isCompletedWithValue((byte) 'x');
      assertThat(socket.next().toCompletableFuture().exceptionNow()).isSameAs(cause);
    }
  }

  private static FramedSocket<Byte> open(SocketChannel accepted, Consumer<Step> reach) {
    var socket =
        new FramedSocket<Byte>(
            accepted,
            in -> {
              reach.accept(Step.DECODE);
              return in.isReadable() ? in.readByte() : null;
            });
    socket
        .channel()
        .pipeline()
        .addFirst(
            new ChannelDuplexHandler() {
              @Override
              public void channelRead(ChannelHandlerContext context, Object bytes) {
                reach.accept(Step.READ);
                context.fireChannelRead(bytes);
              }

              @Override
              public void write(ChannelHandlerContext context, Object bytes, ChannelPromise done) {
                reach.accept(Step.WRITE);
                var _ = context.write(bytes, done);
              }
            });
    socket.start();
    return socket;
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
