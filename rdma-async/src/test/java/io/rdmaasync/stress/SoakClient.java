package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.stress.Spells.inBackground;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.BufferPool;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.stress.Conversation.Account;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * Keeps a few {@link Conversation}s going with the soak's server, and ends each in a random way.
 * Beside them it has one {@link Gathering} after another.
 */
final class SoakClient {
  static final Duration LIVENESS = Duration.ofSeconds(2);

  /** So small that callers wait for it. */
  static final PoolOptions POOL = PoolOptions.defaults().withBudgetBytes(256 << 10);

  private static final int CONVERSATIONS = 3;

  /** The heap that classes take which load after the baseline. */
  private static final long CLASSES_BYTES = 3 << 20;

  private SoakClient() {}

  /**
   * Takes a name and a loopback port, and prints accounts. It has the {@link Spells} that its input
   * asks for, and at the end of that it stops, and checks that it holds nothing.
   */
  public static void main(String[] arguments) {
    var server =
        new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[1]));
    var out = new FileOutputStream(FileDescriptor.out);
    Spells.expect();
    try (var device = openDevice()) {
      Gathering.run(device); // no class may be first initialised in a spell
    }
    var baseline = Footprint.settled(() -> 0);
    var stop = CompletableFuture.runAsync(Spells::obey, Thread.ofPlatform().daemon()::start);
    run(arguments[0], server, stop, account -> print(out, account));
    stop.join();
    baseline.awaitReturn(() -> 0, CLASSES_BYTES);
  }

  /** In one call, so that a full heap cannot leave half a line. */
  private static void print(FileOutputStream out, Account account) {
    try {
      out.write((account.line() + "\n").getBytes(UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The system property that keeps a process out of shared memory. */
  static final String TCP_ONLY = "rdma.soak.tcpOnly";

  static Device openDevice() {
    return Device.open(
        DeviceOptions.defaults()
            .withName(Device.SOFTWARE)
            .withSharedMemoryPath(!Boolean.getBoolean(TCP_ONLY))
            .withPoller(Fabric.pollerOptions()));
  }

  /** The queues are shallow, so that many operations pass through the backlog. */
  static ConnectionOptions options(String id) {
    var options =
        ConnectionOptions.defaults()
            .withLivenessTimeout(LIVENESS)
            .withConnectTimeout(LIVENESS.multipliedBy(2))
            .withUserData(id.getBytes(UTF_8))
            .withQueuePair(QueuePairOptions.defaults().withSendDepth(4).withReceiveDepth(2));
    return Conversation.usesChannel(id) ? options.withMessageChannel() : options;
  }

  static void run(
      String name, InetSocketAddress server, Future<?> stop, Consumer<Account> accountant) {
    try (var device = openDevice();
        var pool = device.createPool(POOL)) {
      var lines = new CompletableFuture<?>[CONVERSATIONS + 1];
      lines[CONVERSATIONS] = inBackground(() -> keepGathering(device, stop));
      for (int i = 0; i < CONVERSATIONS; i++) {
        String line = name + "." + i;
        lines[i] = inBackground(() -> keepTalking(line, device, pool, server, stop, accountant));
      }
      CompletableFuture.anyOf(lines).join();
      await(CompletableFuture.allOf(lines));
      until("the client's leases are back", () -> pool.availableBytes() == POOL.budgetBytes());
      assertThat(Gathering.run(device)).as("a round after the last spell").isTrue();
      assertThat(device.poller().counters().sendsInFlight()).isZero();
      assertThat(device.poller().counters().receivesInFlight()).isZero();
      until(
          "the client's slabs are free",
          () -> device.status().registeredBytes() == POOL.budgetBytes());
    }
  }

  private static void keepGathering(Device device, Future<?> stop) {
    Runnable round = () -> Gathering.run(device);
    while (!stop.isDone()) {
      Spells.survive(round);
    }
  }

  private static void keepTalking(
      String line,
      Device device,
      BufferPool pool,
      InetSocketAddress server,
      Future<?> stop,
      Consumer<Account> accountant) {
    var random = new SplittableRandom(line.hashCode());
    var calls = new AtomicInteger();
    Runnable call =
        () -> {
          String id = line + "." + calls.getAndIncrement() + (random.nextBoolean() ? "c" : "q");
          try (var queuePair = connect(Connector.to(device, server, options(id)), random)) {
            if (queuePair != null) {
              accountant.accept(new Account(id, 0, 0, 0, Account.OPEN));
              var talking = inBackground(new Conversation(id, queuePair, pool, accountant)::run);
              for (int i = random.nextInt(200); i > 0 && !talking.isDone(); i--) {
                LockSupport.parkNanos(20_000_000);
              }
              end(queuePair, random.nextInt(3) > 0);
              await(talking);
            }
          }
        };
    while (!stop.isDone()) {
      Spells.survive(call);
    }
  }

  /** Returns null if the wait ended early, or a fault met the handshake. */
  private static QueuePair connect(Connector connector, SplittableRandom random) {
    try {
      return switch (random.nextInt(10)) {
        case 0 -> connector.connect().orTimeout(random.nextInt(5), MILLISECONDS).join();
        case 1, 2, 3 -> Impatient.once(connector::connect, Impatient.randomMicros());
        default -> connector.connect(PATIENCE);
      };
    } catch (RdmaException | InterruptedException | TimeoutException e) {
      Spells.awaitEnd();
      return null;
    } catch (CompletionException e) {
      if (e.getCause() instanceof RdmaException || e.getCause() instanceof TimeoutException) {
        return null;
      }
      throw e;
    }
  }

  static void end(QueuePair queuePair, boolean inOrder) {
    if (inOrder) {
      var _ = queuePair.shutdown(LIVENESS);
    } else {
      queuePair.close();
    }
  }
}
