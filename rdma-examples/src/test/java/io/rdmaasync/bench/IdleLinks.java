package io.rdmaasync.bench;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Access;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.management.JMException;

/**
 * Holds both ends of some connections of the software device, each of which has written 1 MiB both
 * ways. Prints the KiB that an end then keeps resident, with both directions' rings, and the
 * percentage of a core that the whole process uses.
 *
 * <p>Arguments: {@code shared-memory} or {@code tcp}; the number of connections.
 */
public final class IdleLinks {
  private IdleLinks() {}

  public static void main(String[] args) throws IOException, InterruptedException, JMException {
    boolean sharedMemory = args[0].equals("shared-memory");
    int count = Integer.parseInt(args[1]);
    var options =
        DeviceOptions.defaults()
            .withName(Device.SOFTWARE)
            .withInProcessPath(false)
            .withSharedMemoryPath(sharedMemory);
    try (var device = Device.open(options);
        var memory = device.allocate(1 << 20, Access.REMOTE_WRITE);
        var acceptor =
            Acceptor.bind(device, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
      // These load the classes, start the threads and give the JIT its work.
      connectAndUse(device, acceptor, memory, count).forEach(QueuePair::close);
      // The JVM keeps the memory that its JIT has used for some seconds.
      Thread.sleep(Duration.ofSeconds(12));
      long before = IdleChannels.bytesInUse();
      List<QueuePair> ends = connectAndUse(device, acceptor, memory, count);
      if (sharedMemory) {
        ends.forEach(end -> SharedMemoryRows.requireSharedMemory(end.connection().path()));
      }
      double percent = IdleProcess.percentOfACore();
      System.out.println(
          (IdleChannels.bytesInUse() - before) / 1024.0 / ends.size() + " " + percent);
      ends.forEach(QueuePair::close);
    }
  }

  private static List<QueuePair> connectAndUse(
      Device device, Acceptor acceptor, MemoryRegion memory, int count) {
    var ends = new ArrayList<QueuePair>();
    for (int i = 0; i < count; i++) {
      ends.add(Connector.to(device, acceptor.localAddress()).connect().join());
      ends.add(acceptor.accept().join());
    }
    ends.forEach(end -> end.write(memory, memory.remote()).join());
    return ends;
  }
}
