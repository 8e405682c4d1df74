package io.rdmaasync.shortage;

import static io.rdmaasync.shortage.Checks.check;
import static io.rdmaasync.shortage.Checks.connect;

import io.rdmaasync.CallClient;
import io.rdmaasync.CallServer;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.ProtectionDomain;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Virtual threads that share a channel, a stream, a pool and a call client, and others that only
 * wait briefly. Again and again CPU-bound threads take every carrier from them, wherever they are.
 * A platform thread on the same poller needs no carrier, and must get through in each such spell.
 */
public final class Crowd implements AutoCloseable {
  private static final Duration SHORT_WAIT = Duration.ofNanos(50_000);

  private interface Work {
    void run() throws Exception;
  }

  private final ProtectionDomain domain;
  private final Checks.Ends own;
  private final List<FutureTask<?>> workers = new ArrayList<>();
  private final List<AtomicLong> rounds = new ArrayList<>();
  private volatile boolean stop;

  @SuppressWarnings("unused") // what is dropped would be logged as a leak
  private final List<Object> keep;

  /** Takes the path, and how many spells. */
  public static void main(String[] arguments) throws Exception {
    try (var device = Checks.open(arguments[0]);
        var crowd = new Crowd(device)) {
      for (int spell = 0; spell < Integer.parseInt(arguments[1]); spell++) {
        crowd.checkThatAllMove();
        crowd.checkABusySpell();
      }
    }
  }

  public Crowd(Device device) throws Exception {
    var options = ConnectionOptions.defaults();
    domain = device.createDomain();
    own = connect(domain, options.withMessageChannel());
    var channel = connect(domain, options.withMessageChannel());
    var quiet = connect(domain, options.withMessageChannel());
    var stream = connect(domain, options.withByteStream());
    var pool = domain.createPool(PoolOptions.defaults().withBudgetBytes(1 << 16));
    var server = CallServer.bind(domain, Checks.ANY_PORT, call -> call.reply(call.request()));
    var client = CallClient.to(domain, server.localAddress());
    start(8, () -> recvBriefly(quiet.far().channel()));
    start(4, () -> client.call(new byte[64]).join());
    start(2, () -> pool.acquire(64).join().close());
    start(
        4,
        () -> {
          channel.near().channel().send(new byte[64]).join();
          channel.far().channel().recv().join();
        });
    start(
        1,
        () -> {
          stream.near().stream().outputStream().write(1);
          stream.far().stream().inputStream().read();
        });
    keep = List.of(channel, quiet, stream, pool, server, client);
  }

  private static void recvBriefly(MessageChannel channel) throws InterruptedException {
    try {
      throw new AssertionError("a quiet channel gave " + channel.recv(SHORT_WAIT));
    } catch (TimeoutException expected) {
      // Nothing is ever sent here.
    }
  }

  private void start(int threads, Work work) {
    var count = new AtomicLong();
    rounds.add(count);
    for (int i = 0; i < threads; i++) {
      var worker =
          new FutureTask<>(
              () -> {
                for (; !stop; count.incrementAndGet()) {
                  work.run();
                  Hog.helpToTakeCarriers();
                  LockSupport.parkNanos(count.get() % 64 == 0 ? 1 : 0); // a lease may need no wait
                }
                return true;
              });
      workers.add(worker);
      Thread.startVirtualThread(worker);
    }
  }

  /** Checks that no kind of virtual thread starves another. */
  public void checkThatAllMove() throws Exception {
    for (AtomicLong count : rounds) {
      long before = count.get();
      Checks.eventually("every kind of worker goes on", () -> count.get() > before);
    }
  }

  /** Holds every carrier for as long as this platform thread's messages take. */
  public void checkABusySpell() throws Exception {
    Runnable giveBack = Hog.takeCarriers();
    try {
      for (byte i = 0; i < 20; i++) {
        Checks.soon(own.near().channel().send(new byte[] {i}));
        check(own.far().channel().recv(Checks.SOON).orElseThrow()[0] == i, "it gets its message");
      }
    } finally {
      giveBack.run();
    }
  }

  @Override
  public void close() throws Exception {
    stop = true;
    for (FutureTask<?> worker : workers) {
      Checks.soon(worker);
    }
    domain.close();
  }
}
