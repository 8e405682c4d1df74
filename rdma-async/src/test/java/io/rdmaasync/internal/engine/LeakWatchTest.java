package io.rdmaasync.internal.engine;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.testing.Jvm;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Runs in a child JVM, where no other test's garbage warns, and a dropped device does no harm. */
class LeakWatchTest {
  private static final String WARNING = " was dropped without close()";
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
  private static final PoolOptions POOL = PoolOptions.defaults().withBudgetBytes(4096);

  @Test
  @Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void whatIsDroppedOpenIsLoggedAndNothingElseIs() throws IOException, InterruptedException {
    Process child = Jvm.of(Child.class.getName()).redirectErrorStream(true).start();
    try {
      String output = new String(child.getInputStream().readAllBytes(), UTF_8);
      assertThat(child.waitFor()).as(output).isZero();
      assertThat(
              output.lines().map(line -> line.replaceAll("(pair|on|to) [0-9][0-9a-fx.:]+", "$1 N")))
          .containsExactlyInAnyOrder(
              "device soft",
              "memory region of 111 bytes",
              "lease of 256 bytes from a buffer pool of 4096 bytes",
              "queue pair N of soft to N",
              "queue pair N of soft to N",
              "acceptor on N");
    } finally {
      child.destroyForcibly();
    }
  }

  /** Prints what the warnings were about. */
  static final class Child {
    private static final ByteArrayOutputStream LOG = new ByteArrayOutputStream();

    /** What is still in use through a slice has not been dropped. */
    private static final List<Object> VIEWS = new ArrayList<>();

    private Child() {}

    public static void main(String[] arguments) {
      System.setErr(new PrintStream(LOG, true, UTF_8));
      try (var device = Device.software();
          var acceptor = Acceptor.bind(device, ANY_PORT);
          var pool = device.createPool(POOL)) {
        closeProperly();
        VIEWS.add(device.allocate(222).slice(0, 1));
        VIEWS.add(await(pool.acquire(8)).slice(0, 1));
        VIEWS.add(device.createPoller().createCompletionQueue(8));

        Device.software();
        device.allocate(111);
        await(pool.acquire(8));
        await(Connector.to(device, acceptor.localAddress()).connect());
        await(acceptor.accept());
        Acceptor.bind(device, ANY_PORT);
        collectUntil(6);
        // A false warning would have been queued before this one.
        device.allocate(333);
        collectUntil(7);
      } catch (RuntimeException | AssertionError e) {
        e.printStackTrace(System.out);
      }
      warnings().stream().filter(what -> !what.contains("333")).forEach(System.out::println);
    }

    /** Each of these ends by its own close, its parent's, its peer's, or by being given up. */
    private static void closeProperly() {
      try (var device = Device.software();
          var pool = device.createPool(POOL)) {
        var options = ConnectionOptions.defaults().withMessageChannel();
        var acceptor = Acceptor.bind(device, ANY_PORT, options);
        var connector = Connector.to(device, acceptor.localAddress(), options);
        await(connector.connect()).close();
        QueuePair lost = await(connector.connect());
        connector.connect().cancel(false);
        acceptor.close();
        await(lost.closed());
        device.allocate(8).close();
        device.allocate(8);
        device.createDomain();
        device.createPoller().createCompletionQueue(8);
        var lease = await(pool.acquire(4096));
        pool.acquire(8).cancel(false);
        lease.close();
        await(pool.acquire(8));
      }
    }

    private static void collectUntil(int count) {
      until(
          count + " warnings are logged",
          () -> {
            System.gc();
            return warnings().size() >= count;
          });
    }

    private static List<String> warnings() {
      return LOG.toString(UTF_8)
          .lines()
          .filter(line -> line.contains(WARNING))
          .map(line -> line.substring(line.indexOf("The ") + 4, line.indexOf(WARNING)))
          .toList();
    }
  }
}
