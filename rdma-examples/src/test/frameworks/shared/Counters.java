import java.lang.management.ManagementFactory;
import java.util.concurrent.Callable;
import javax.management.JMException;
import javax.management.ObjectName;
import javax.management.openmbean.CompositeData;

/** What the agent's device has moved, as an operator would read it from JMX. */
final class Counters {
  private Counters() {}

  /** Returns the bytes that this JVM has sent and received over RDMA. Without the agent it is 0. */
  static long rdmaBytes() {
    try {
      var beans = ManagementFactory.getPlatformMBeanServer();
      long bytes = 0;
      for (ObjectName name : beans.queryNames(new ObjectName("io.rdmaasync:type=Device,*"), null)) {
        bytes += (Long) ((CompositeData) beans.getAttribute(name, "Totals")).get("bytes");
      }
      return bytes;
    } catch (JMException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Runs a case that returns how many bytes it has checked, and prints the line for the tests. */
  static void report(String name, Callable<? extends Number> work) throws Exception {
    long before = rdmaBytes();
    long checked = work.call().longValue();
    print(name, checked, rdmaBytes() - before);
  }

  static void print(String name, long checked, long overRdma) {
    System.out.println(name + ": " + checked + " bytes checked, " + overRdma + " over RDMA");
  }
}
