package io.rdmaasync.shortage;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** What the programs in a {@link SmallJvm} share. It loads no test library. */
final class Checks {
  static final Duration SOON = Duration.ofSeconds(20);
  static final String ON_VERBS = "-Drdma.onVerbs=true";

  /** On loopback or, in the lab, on its device's address. */
  static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(
          InetAddress.ofLiteral(System.getenv().getOrDefault("RDMA_ADDR", "127.0.0.1")), 0);

  /** The two ends of a connection. */
  record Ends(QueuePair near, QueuePair far) implements AutoCloseable {
    void exchange() throws Exception {
      var received = far.recv(LocalMemory.empty());
      soon(near.send(LocalMemory.empty()));
      soon(received);
    }

    @Override
    public void close() {
      near.close();
      far.close();
    }
  }

  private Checks() {}

  /**
   * Opens the software device or, in a JVM that was given {@link #ON_VERBS}, the best verbs device.
   */
  static Device open(boolean inProcess) {
    return open(inProcess ? "in-process" : "tcp");
  }

  /** Does the same for a fabric of the software device, by its name. */
  static Device open(String fabric) {
    if (Boolean.getBoolean("rdma.onVerbs")) {
      return Device.open();
    }
    return Device.open(
        DeviceOptions.defaults()
            .withName(Device.SOFTWARE)
            .withInProcessPath(fabric.equals("in-process"))
            .withSharedMemoryPath(!fabric.equals("tcp")));
  }

  static Ends connect(ProtectionDomain domain, ConnectionOptions options) throws Exception {
    try (var acceptor = Acceptor.bind(domain, ANY_PORT, options)) {
      return connect(domain, acceptor, options);
    }
  }

  static Ends connect(ProtectionDomain domain, Acceptor acceptor, ConnectionOptions options)
      throws Exception {
    return new Ends(
        soon(Connector.to(domain, acceptor.localAddress(), options).connect()),
        soon(acceptor.accept()));
  }

  /** Returns the value, or throws the future's own failure. */
  static <T> T soon(Future<T> future) throws Exception {
    try {
      return future.get(SOON.toSeconds(), SECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RdmaException known ? known : e;
    }
  }

  static Kind kindOf(Future<?> failing) throws Exception {
    try {
      throw new AssertionError("it should have failed, but gave " + soon(failing));
    } catch (RdmaException e) {
      return e.kind();
    }
  }

  /** Checks that one end of the connection ran out of heap. */
  static void checkEndedByShortage(Ends ends) throws Exception {
    var kinds = List.of(soon(ends.near().closed()).kind(), soon(ends.far().closed()).kind());
    check(kinds.contains(Kind.RESOURCES), kinds);
  }

  static void check(boolean holds, Object what) {
    if (!holds) {
      throw new AssertionError(what);
    }
  }

  static void eventually(String what, Callable<Boolean> condition) throws Exception {
    long end = System.nanoTime() + SOON.toNanos();
    while (!condition.call()) {
      check(System.nanoTime() - end < 0, what);
      Thread.sleep(10);
    }
  }
}
