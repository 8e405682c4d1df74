package io.rdmaasync.shortage;

import static io.rdmaasync.shortage.Checks.SOON;
import static io.rdmaasync.shortage.Checks.check;
import static io.rdmaasync.shortage.Checks.connect;
import static io.rdmaasync.shortage.Checks.soon;

import io.rdmaasync.Access;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.shortage.Checks.Ends;
import java.time.Duration;
import java.util.ArrayList;
import java.util.concurrent.TimeoutException;

/**
 * Makes each kind of call with every amount of stack left, from none upwards, so that a real
 * overflow strikes at every point of it. A call that overflows has changed nothing, so all of them
 * run on connections that must stay whole. The first rounds find the library's classes unloaded.
 */
public final class Overflows {
  private static final int STACK_BYTES = 192 << 10;

  /** A call passes this many times at ever smaller depths before the next kind has its turn. */
  private static final int SUCCESSES = 20;

  private interface Step {
    void run() throws Exception;
  }

  private final Step step;
  private int successes;
  private int overflows;
  private Throwable failure;

  private Overflows(Step step) {
    this.step = step;
  }

  /** Takes the path, and how many rounds. */
  public static void main(String[] arguments) throws Exception {
    try (var device = Checks.open(arguments[0])) {
      for (int round = 0; round < Integer.parseInt(arguments[1]); round++) {
        round(device);
      }
    }
  }

  /** Runs every kind of call once through all depths, beside whatever else uses the device. */
  public static void round(Device device) throws Exception {
    var options = ConnectionOptions.defaults();
    try (var domain = device.createDomain();
        var raw = connect(domain, options);
        var channel = connect(domain, options.withMessageChannel());
        var stream = connect(domain, options.withByteStream())) {
      operations(raw);
      messages(channel);
      bytes(stream);
      raw.exchange();
      var regions = new ArrayList<MemoryRegion>(1000);
      atEveryDepth(() -> regions.add(domain.allocate(8)));
      atEveryDepth(regions.getFirst()::close);
      atEveryDepth(channel.near().channel()::close);
      check(channel.far().channel().recv(SOON).isEmpty(), "the channel ends cleanly");
      atEveryDepth(stream.near().stream()::close);
      check(stream.far().stream().inputStream().read() < 0, "the stream ends cleanly");
      atEveryDepth(() -> raw.near().shutdown(SOON).join());
      atEveryDepth(raw.far()::close);
      atEveryDepth(domain::close);
      regions.forEach(MemoryRegion::close);
    }
  }

  private static void operations(Ends ends) throws Exception {
    try (var local = ends.near().domain().allocate(8, Access.REMOTE_WRITE);
        var target = ends.far().domain().allocate(8, Access.REMOTE_READ, Access.REMOTE_WRITE)) {
      RemoteMemory remote = target.remote();
      atEveryDepth(() -> ends.near().write(local, remote).join());
      atEveryDepth(() -> ends.near().read(local, remote).thenRun(() -> {}).get());
      soon(local.idle());
    }
  }

  private static void messages(Ends ends) throws Exception {
    MessageChannel near = ends.near().channel();
    MessageChannel far = ends.far().channel();
    int[] counts = {0, 0};
    atEveryDepth(
        () -> {
          var sent = near.send(new byte[] {(byte) counts[0]});
          counts[0]++;
          sent.join();
        });
    atEveryDepth(
        () -> {
          try {
            byte number = far.recv(Duration.ofMillis(1)).orElseThrow()[0];
            counts[1] += number == (byte) counts[1] ? 1 : 1_000_000;
          } catch (TimeoutException e) {
            // All have been read.
          }
        });
    while (counts[1] < counts[0]) {
      check(far.recv(SOON).orElseThrow()[0] == (byte) counts[1]++, "the messages are in order");
    }
    check(counts[1] == counts[0], "no message is lost or doubled");
  }

  private static void bytes(Ends ends) throws Exception {
    var out = ends.near().stream().outputStream();
    var in = ends.far().stream().inputStream();
    int[] counts = {0, 0};
    atEveryDepth(
        () -> {
          out.write(counts[0]);
          counts[0]++;
        });
    atEveryDepth(
        () -> {
          if (counts[1] < counts[0]) {
            int number = in.read();
            counts[1] += number == (counts[1] & 0xff) ? 1 : 1_000_000;
          }
        });
    check(counts[1] == counts[0], "no byte is lost or doubled");
  }

  private static void atEveryDepth(Step step) throws Exception {
    var run = new Overflows(step);
    var thread = new Thread(null, run::descend, "overflowing", STACK_BYTES);
    thread.setDaemon(true);
    thread.start();
    check(thread.join(SOON.multipliedBy(3)), "the thread comes back");
    if (run.failure != null) {
      throw new AssertionError("a call failed after " + run.overflows + " overflows", run.failure);
    }
    check(run.overflows > 0 && run.successes == SUCCESSES, "it overflowed, and then passed");
  }

  /** Recurses until the stack is full, and tries the step in each frame on the way back. */
  @SuppressWarnings("InfiniteRecursion")
  private void descend() {
    try {
      descend();
    } catch (StackOverflowError e) {
      // This is the deepest frame.
    }
    if (successes < SUCCESSES && failure == null) {
      try {
        step.run();
        successes++;
      } catch (StackOverflowError e) {
        overflows++;
      } catch (Throwable e) {
        failure = e;
      }
    }
  }
}
