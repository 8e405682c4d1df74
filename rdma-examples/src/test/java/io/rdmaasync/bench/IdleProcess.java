package io.rdmaasync.bench;

import com.sun.management.OperatingSystemMXBean;
import io.rdmaasync.Acceptor;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;

/**
 * Holds both ends of some connections (the second argument) on a device (the first), each with a
 * receive posted, and prints the percentage of a core that the whole process uses meanwhile.
 */
public final class IdleProcess {

  private static final Duration WINDOW = Duration.ofSeconds(9);
  private static final int MOST_WINDOWS = 10;

  /** This is about a thousandth of a core in a window. */
  private static final long SETTLED_JIT_MILLIS = 10;

  private IdleProcess() {}

  public static void main(String[] args) throws InterruptedException {
    try (var device =
            Device.open(DeviceOptions.defaults().withName(args[0]).withInProcessPath(false));
        var acceptor =
            Acceptor.bind(device, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
      var ends = new ArrayList<QueuePair>();
      for (int i = 0; i < Integer.parseInt(args[1]); i++) {
        ends.add(Connector.to(device, acceptor.localAddress()).connect().join());
        ends.add(acceptor.accept().join());
      }
      ends.forEach(end -> end.recv(LocalMemory.empty()));
      System.out.println(percentOfACore());
      ends.forEach(QueuePair::close);
    }
  }

  /** Measures the CPU time that this process uses, in the first window without the JIT's work. */
  static double percentOfACore() throws InterruptedException {
    var system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    CompilationMXBean jit = ManagementFactory.getCompilationMXBean();
    for (int window = 1; ; window++) {
      long compiling = jit.getTotalCompilationTime();
      long cpu = system.getProcessCpuTime();
      Thread.sleep(WINDOW);
      double percent = 100.0 * (system.getProcessCpuTime() - cpu) / WINDOW.toNanos();
      boolean settled = jit.getTotalCompilationTime() - compiling <= SETTLED_JIT_MILLIS;
      if (window > 1 && settled) {
        return percent;
      }
      if (window == MOST_WINDOWS) {
        System.err.println("bench: the JIT has not settled, so this idle figure includes its work");
        return percent;
      }
    }
  }
}
