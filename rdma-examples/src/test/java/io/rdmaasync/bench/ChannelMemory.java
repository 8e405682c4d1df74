package io.rdmaasync.bench;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.rdmaasync.Device;
import io.rdmaasync.grpc.Transport;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The locked memory of Netty channels, which are both ends of half as many connections.
 *
 * <p>With the arguments {@code rested} and a count, each channel sends 2 MiB, and it prints the KiB
 * that are registered for each 15 seconds later. With {@code most}, it prints how many connect.
 */
public final class ChannelMemory {
  private static final int BULK_BYTES = 2 << 20;
  private static final Duration REST = Duration.ofSeconds(15);

  /** Sends a message on each channel, and gives a permit for each byte that arrives. */
  @ChannelHandler.Sharable
  private static final class Talker extends SimpleChannelInboundHandler<ByteBuf> {
    final Semaphore arrived = new Semaphore(0);
    final AtomicInteger active = new AtomicInteger();
    final ByteBuf message;

    Talker(int bytes) {
      message = Unpooled.directBuffer(bytes).writeZero(bytes);
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
      active.incrementAndGet();
      context.writeAndFlush(message.retainedDuplicate(), context.voidPromise());
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
      active.decrementAndGet();
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
      arrived.release(bytes.readableBytes());
    }
  }

  private ChannelMemory() {}

  public static void main(String[] args) throws InterruptedException {
    Device device = Device.open();
    Transport transport = Transport.rdma(device, device);
    if (args[0].equals("most")) {
      System.out.println(most(transport));
    } else {
      int count = Integer.parseInt(args[1]);
      rest(transport, count);
      System.out.println(device.status().registeredBytes() / 1024.0 / count);
    }
    System.exit(0);
  }

  private static void rest(Transport transport, int count) throws InterruptedException {
    var talker = new Talker(BULK_BYTES);
    Channel listener = transport.listen(talker);
    for (int open = 0; open < count; open += 2) {
      transport.connect(listener, talker);
      talker.arrived.acquire(2 * BULK_BYTES);
    }
    Thread.sleep(REST);
    if (talker.active.get() != count) {
      throw new IllegalStateException("an idle channel has closed");
    }
  }

  private static int most(Transport transport) throws InterruptedException {
    var talker = new Talker(1);
    Channel listener = transport.listen(talker);
    for (int open = 0; ; open += 2) {
      try {
        transport.connect(listener, talker);
      } catch (Exception e) { // Netty throws checked ones undeclared
        if (!String.valueOf(e.getMessage()).contains("ulimit -l")) {
          throw e;
        }
        return open;
      }
      talker.arrived.acquire(2);
    }
  }
}
