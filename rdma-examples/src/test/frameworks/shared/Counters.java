import java.lang.management.ManagementFactory;
import java.util.concurrent.Callable;
import java.util.function.ToLongFunction;
import javax.management.JMException;
import javax.management.ObjectName;
import javax.management.openmbean.CompositeData;

/** What the agent's device has moved, as an operator would read it from JMX. */
final class Counters {
  private Counters() {}

  /** Returns the bytes that this JVM has sent and received over RDMA. Without the agent it is 0. */
  static long rdmaBytes() {
    return sum("Totals", totals -> (Long) ((CompositeData) totals).get("bytes"));
  }

  static long rdmaConnections() {
    return sum("ConnectionCount", count -> (Integer) count);
  }

  private static long sum(String attribute, ToLongFunction<Object> number) {
    try {
      var beans = ManagementFactory.getPlatformMBeanServer();
      long sum = 0;
      for (ObjectName name : beans.queryNames(new ObjectName("io.rdmaasync:type=Device,*"), null)) {
        sum += number.applyAsLong(beans.getAttribute(name, attribute));
      }
      return sum;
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
