package io.rdmaasync.bench;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.rdmaasync.Device;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.grpc.Transport;
import io.rdmaasync.tools.testing.Running;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntSupplier;

/**
 * A {@link WarmProgram} with both ends of one Netty connection, each on an event loop of its own,
 * and with default options. Its rate is in messages a second, counted where they arrive.
 *
 * <p>The transports {@code epoll} and {@code shared-memory} serve the echo from a second process.
 *
 * <p>Arguments: {@code nio}, {@code rdma} or, with larger buffers, {@code rdma-bulk}; {@code echo}
 * or {@code stream}; a message's bytes; optionally, how many channels are open in all, the others
 * idle.
 */
public final class NettyLoop {
  private static final AtomicLong RECEIVED_BYTES = new AtomicLong();
  private static volatile boolean running;

  /** Ends the program when a connection fails, so that no figure comes of it. */
  private static class End extends ChannelInboundHandlerAdapter {
    @Override
    public void channelInactive(ChannelHandlerContext context) {
      exceptionCaught(context, new IllegalStateException("the connection has closed"));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      System.err.println("bench: " + cause);
      System.exit(1);
    }
  }

  @ChannelHandler.Sharable
  private static final class Idle extends End {}

  /** Counts what arrives. */
  private static class Sink extends End {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      var bytes = (ByteBuf) message;
      RECEIVED_BYTES.setRelease(RECEIVED_BYTES.getPlain() + bytes.readableBytes());
      bytes.release();
    }
  }

  /** Returns what arrives. */
  private static final class Echo extends End {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      context.writeAndFlush(message, context.voidPromise());
    }
  }

  /** The end that sends, from the start of a turn to its end. */
  private abstract static class Sender extends Sink {
    final ByteBuf message;

    Sender(int bytes) {
      message = Unpooled.directBuffer(bytes).writeZero(bytes);
    }

    abstract void resume(Channel channel);

    void send(Channel channel) {
      channel.writeAndFlush(message.retainedDuplicate(), channel.voidPromise());
    }
  }

  /** Sends a message whenever the last one has come back. */
  private static final class Asker extends Sender {
    private long sentBytes;

    Asker(int bytes) {
      super(bytes);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object reply) {
      super.channelRead(context, reply);
      resume(context.channel());
    }

    @Override
    void resume(Channel channel) {
      if (running && RECEIVED_BYTES.getPlain() == sentBytes) {
        sentBytes += message.readableBytes();
        send(channel);
      }
    }
  }

  /** Sends whenever the channel is writable. */
  private static final class Streamer extends Sender {
    private boolean sending;

    Streamer(int bytes) {
      super(bytes);
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
      resume(context.channel());
    }

    @Override
    void resume(Channel channel) {
      // A send that goes out at once reports writability from inside this loop.
      if (!sending) {
        sending = true;
        while (running && channel.isWritable()) {
          send(channel);
        }
        sending = false;
      }
    }
  }

  private NettyLoop() {}

  /** Returns a transport by its name. Ours has a verbs device for each end, as two hosts have. */
  static Transport transport(String name) {
    var bulk =
        StreamOptions.defaults().withReceiveBufferBytes(1 << 20).withSendBufferBytes(512 << 10);
    return switch (name) {
      case "nio" -> Transport.nio();
      case "epoll" -> Transport.epoll();
      case "shared-memory" -> Transport.rdma(Device.software(), Device.software());
      case "rdma-bulk" -> Transport.rdma(Device.open(), Device.open()).with(bulk);
      default -> Transport.rdma(Device.open(), Device.open());
    };
  }

  /**
   * Starts a server: in a second process if the transport, which is the first argument, asks for
   * one.
   */
  static InetSocketAddress serve(Class<?> main, String[] args, IntSupplier listen) {
    boolean apart = args[0].equals("epoll") || args[0].equals("shared-memory");
    return new InetSocketAddress(
        Running.HOST, apart ? SecondProcess.listen(main, args, listen) : listen.getAsInt());
  }

  public static void main(String[] args) {
    Transport transport = transport(args[0]);
    boolean echo = args[1].equals("echo");
    int bytes = Integer.parseInt(args[2]);
    Sender sender = echo ? new Asker(bytes) : new Streamer(bytes);
    if (args.length > 3) {
      Channel listener = transport.listen(new Idle());
      for (int open = 2; open < Integer.parseInt(args[3]); open += 2) {
        transport.connect(listener, new Idle());
      }
    }
    var server =
        serve(
            NettyLoop.class,
            args,
            () ->
                ((InetSocketAddress)
                        transport.listen(echo ? new Echo() : new Sink()).localAddress())
                    .getPort());
    Channel channel = transport.connect(server, sender);
    WarmProgram.serve(length -> bytesPerSecond(channel, sender, length) / bytes);
  }

  private static double bytesPerSecond(Channel channel, Sender sender, Duration length)
      throws InterruptedException {
    long before = RECEIVED_BYTES.get();
    long start = System.nanoTime();
    running = true;
    channel.eventLoop().execute(() -> sender.resume(channel));
    Thread.sleep(length);
    double rate = (RECEIVED_BYTES.get() - before) * 1e9 / (System.nanoTime() - start);
    running = false;
    if (rate == 0) {
      throw new IllegalStateException("nothing arrived in a whole turn");
    }
    return rate;
  }
}
