package io.rdmaasync.bench;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.grpc.Transport;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * Holds some Netty channels, which are both ends of half as many connections. Each has sent and
 * received a message. Prints the KiB that each takes, and the percentage of a core that the whole
 * process uses.
 *
 * <p>Arguments: {@code nio} or {@code soft}; the number of channels.
 */
public final class IdleChannels {
  /** All of the heap is resident from the start, so the process grows only by native memory. */
  static final List<String> JVM_FLAGS = List.of("-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch");

  private static final int MESSAGE_BYTES = 64;

  /** Greets the peer, and gives a permit for each byte that arrives. */
  @ChannelHandler.Sharable
  private static final class Greeter extends SimpleChannelInboundHandler<ByteBuf> {
    final Semaphore arrived = new Semaphore(0);

    @Override
    public void channelActive(ChannelHandlerContext context) {
      context.writeAndFlush(Unpooled.wrappedBuffer(new byte[MESSAGE_BYTES]));
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
      arrived.release(bytes.readableBytes());
    }
  }

  private IdleChannels() {}

  public static void main(String[] args) throws IOException, InterruptedException, JMException {
    int count = Integer.parseInt(args[1]);
    Transport transport = args[0].equals("nio") ? Transport.nio() : onTheSoftwareDevice();
    var greeter = new Greeter();
    Channel listener = transport.listen(greeter);
    // The first connection loads the classes and starts the threads.
    transport.connect(listener, greeter);
    greeter.arrived.acquire(2 * MESSAGE_BYTES);

    long before = bytesInUse();
    var clients = new ArrayList<Channel>();
    while (2 * clients.size() < count) {
      clients.add(transport.connect(listener, greeter));
    }
    greeter.arrived.acquire(count * MESSAGE_BYTES);
    double percent = IdleProcess.percentOfACore();
    long after = bytesInUse();
    if (!clients.stream().allMatch(Channel::isActive)) {
      System.err.println("an idle channel has closed");
      System.exit(1);
    }
    System.out.println((after - before) / 1024.0 / count + " " + percent);
    System.exit(0);
  }

  private static Transport onTheSoftwareDevice() {
    Device device =
        Device.open(
            DeviceOptions.defaults()
                .withName("soft")
                .withInProcessPath(false)
                .withSharedMemoryPath(false));
    return Transport.rdma(device, device);
  }

  static long bytesInUse() throws IOException, JMException {
    System.gc();
    // The JIT frees much memory that the C library would keep, and that no channel holds.
    ManagementFactory.getPlatformMBeanServer()
        .invoke(
            new ObjectName("com.sun.management:type=DiagnosticCommand"),
            "systemTrimNativeHeap",
            null,
            null);
    String resident =
        Files.readAllLines(Path.of("/proc/self/status")).stream()
            .filter(line -> line.startsWith("VmRSS:"))
            .findFirst()
            .orElseThrow();
    return 1024 * Long.parseLong(resident.replaceAll("\\D", ""))
        + ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
