package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.CallClient;
import io.rdmaasync.CallServer;
import io.rdmaasync.Device;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.shortage.SmallJvm;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Map;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/**
 * The soak's calls. One server is in this process, and is closed or shut down and started again.
 * The other is a child process, which is frozen, or killed and started again.
 */
final class CallSoak {
  private static final int CALLERS_PER_SERVER = 4;

  private final SplittableRandom random;
  private final Map<String, Integer> counts = new ConcurrentSkipListMap<>();
  private final Queue<Throwable> findings = new ConcurrentLinkedQueue<>();

  /** The client of one server. It is replaced only if the server could not get its port back. */
  private static final class Target implements AutoCloseable {
    private final Device device;
    private volatile CallClient client;
    private int port;

    Target(Device device) {
      this.device = device;
    }

    void moveTo(int newPort) {
      if (newPort != port) {
        CallClient old = client;
        var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), newPort);
        client = CallClient.to(device, address, CallSoakServer.OPTIONS);
        port = newPort;
        if (old != null) {
          old.close();
        }
      }
    }

    @Override
    public void close() {
      if (client != null) {
        client.close();
      }
    }
  }

  private CallServer local;
  private Process child;
  private CompletableFuture<Void> childsFindings;

  CallSoak(long seed) {
    random = new SplittableRandom(seed);
  }

  /** Returns how often each outcome of a call, and each fault, has occurred. */
  Map<String, Integer> counts() {
    return counts;
  }

  private void count(String what) {
    counts.merge(what, 1, Integer::sum);
  }

  /** Runs until it is told to stop, and then checks that nothing is left held. */
  void run(Future<?> stop) throws Exception {
    try (var clients = SoakClient.openDevice();
        var servers = SoakClient.openDevice();
        var pool = servers.createPool(PoolOptions.defaults().withBudgetBytes(1 << 20))) {
      long poolBytes = servers.status().registeredBytes();
      try (var near = new Target(clients);
          var far = new Target(clients)) {
        exercise(stop, servers, new CallSoakServer(pool, findings::add), near, far);
      }
      until("the leases are back", () -> pool.availableBytes() == 1 << 20);
      until("the server's memory is free", () -> servers.status().registeredBytes() == poolBytes);
      until("the clients' memory is free", () -> clients.status().registeredBytes() == 0);
    } finally {
      local = null; // its handler remembers thousands of calls, which would look like a leak
      if (child != null) {
        child.destroyForcibly();
      }
    }
  }

  private void exercise(
      Future<?> stop, Device servers, CallSoakServer handler, Target near, Target far)
      throws Exception {
    local = handler.bind(servers, 0);
    near.moveTo(local.localAddress().getPort());
    startChild(far);
    var callers = new ArrayList<CompletableFuture<Void>>();
    for (int i = 0; i < CALLERS_PER_SERVER; i++) {
      callers.add(keepCalling(near, stop, handler::spend));
      callers.add(keepCalling(far, stop, _ -> {}));
    }
    for (int round = 0; !stop.isDone(); round++) {
      Thread.sleep(random.nextInt(500, 2000));
      assertThat(findings).isEmpty();
      callers.forEach(caller -> caller.getNow(null));
      switch (round % 4) {
        case 0 -> killChild(far);
        case 2 -> {
          count("server frozen");
          SoakTest.freeze(child, Duration.ofMillis(random.nextInt(1000)));
        }
        default -> restartLocal(servers, handler, near, round % 4 == 1);
      }
    }
    awaitAll(callers);
    await(near.client.shutdown(PATIENCE));
    await(far.client.shutdown(PATIENCE));
    await(local.shutdown(PATIENCE));
    child.getOutputStream().close();
    await(childsFindings);
    assertThat(await(child.onExit()).exitValue()).isZero();
    assertThat(findings).isEmpty();
  }

  private CompletableFuture<Void> keepCalling(
      Target target, Future<?> stop, LongConsumer neverRuns) {
    long seed = random.nextLong();
    return inBackground(
        () -> {
          try (var caller = new CallSoakCaller(target.device, seed, this::count, neverRuns)) {
            while (!stop.isDone()) {
              caller.call(target.client);
            }
          }
        });
  }

  private void restartLocal(Device device, CallSoakServer handler, Target target, boolean inOrder) {
    count(inOrder ? "server shut down" : "server closed");
    if (inOrder) {
      await(local.shutdown(PATIENCE));
    }
    local.close();
    local = handler.bind(device, target.port);
    target.moveTo(local.localAddress().getPort());
  }

  private void killChild(Target target) throws IOException {
    count("server killed");
    assertThat(child.isAlive()).as("a server that was not killed is alive").isTrue();
    child.toHandle().destroyForcibly(); // unlike the process, it leaves the output open
    await(childsFindings);
    await(child.destroyForcibly().onExit());
    startChild(target);
  }

  private void startChild(Target target) throws IOException {
    child =
        SmallJvm.of(SoakTest.CHILD_FLAGS, CallSoakServer.class, String.valueOf(target.port))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    BufferedReader output = child.inputReader();
    var port = new CompletableFuture<Integer>();
    Consumer<String> read =
        text -> {
          if (text.matches("\\d+")) {
            port.complete(Integer.valueOf(text));
          } else {
            findings.add(new AssertionError(text));
          }
        };
    childsFindings =
        CompletableFuture.runAsync(
            () -> output.lines().forEach(read), Thread.ofPlatform().daemon()::start);
    target.moveTo(await(port));
  }
}
