package io.rdmaasync.shortage;

import static io.rdmaasync.shortage.Checks.ANY_PORT;
import static io.rdmaasync.shortage.Checks.SOON;
import static io.rdmaasync.shortage.Checks.check;
import static io.rdmaasync.shortage.Checks.connect;
import static io.rdmaasync.shortage.Checks.kindOf;
import static io.rdmaasync.shortage.Checks.open;
import static io.rdmaasync.shortage.Checks.soon;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.Shortage;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An application that fills the heap for a while, and then lets go. */
class HeapTest {
  @ParameterizedTest
  @ValueSource(strings = {"Serial", "G1"})
  void allWorksAgainOnceThereIsRoom(String collector) throws Exception {
    assertThat(SmallJvm.run(smallHeapWith(collector), Spell.class))
        .doesNotContain("blocking the CQ poller");
  }

  @ParameterizedTest
  @ValueSource(strings = {"Serial", "G1"})
  void aBusyChannelGoesOnOrEndsWithNoGap(String collector) throws Exception {
    assertThat(SmallJvm.run(smallHeapWith(collector), Traffic.class)).doesNotContain("CQ poller");
  }

  /**
   * G1's limit on time spent collecting goes on failing allocations for a while after the heap has
   * room again, and so would fail the program's own checks.
   */
  private static List<String> smallHeapWith(String collector) {
    return List.of(
        "-Xmx24m", "-XX:-UseSerialGC", "-XX:+Use" + collector + "GC", "-XX:-UseGCOverheadLimit");
  }

  @Test
  void aBusyStreamGoesOnOrEndsWithNoGap() throws Exception {
    assertThat(SmallJvm.run(List.of("-Xmx24m"), StreamTraffic.class)).doesNotContain("CQ poller");
  }

  @Test
  void aPostThatRunsOutOfHeapLeavesItsQueueUsableOrFailed() throws Exception {
    assertThat(SmallJvm.run(List.of("-Xmx24m"), Posting.class)).doesNotContain("CQ poller");
  }

  @Test
  @Tag("standin")
  void aVerbsDeviceWorksAgainToo() throws Exception {
    assertThat(SmallJvm.run(List.of("-Xmx24m", Checks.ON_VERBS), Spell.class))
        .doesNotContain("CQ poller");
  }

  @Test
  void aDeviceThatClosesWhileTheHeapFillsLeavesNothing() throws Exception {
    assertThat(SmallJvm.run(List.of("-Xmx24m"), Closing.class)).doesNotContain("Could not release");
  }

  @Test
  @Tag("lab")
  void aVerbsDeviceLeavesNothingEither() throws Exception {
    assertThat(SmallJvm.run(List.of("-Xmx24m", Checks.ON_VERBS), Closing.class))
        .doesNotContain("Could not release");
  }

  @Test
  void virtualThreadsThatWaitForHeapAllGoOn() throws Exception {
    assertThat(SmallJvm.run(List.of("-Xmx24m"), Waiting.class)).isEmpty();
  }

  /** The JVM never again tries a concatenation that it failed to link for lack of heap. */
  @Test
  void noStringConcatenationIsLinkedAtRunTime() throws Exception {
    Path classes = Path.of(System.getProperty("rdma.root"), "rdma-async/target/classes");
    var linking = new ArrayList<Path>();
    try (var tree = Files.walk(classes)) {
      List<Path> files = tree.filter(Files::isRegularFile).toList();
      assertThat(files).isNotEmpty();
      for (Path file : files) {
        if (Files.readString(file, ISO_8859_1).contains("StringConcatFactory")) {
          linking.add(classes.relativize(file));
        }
      }
    }
    assertThat(linking).isEmpty();
  }

  /** Has so many threads pause again and again that some begin just as the heap runs out. */
  static final class Waiting {
    private static volatile boolean stop;

    private Waiting() {}

    public static void main(String[] arguments) throws Exception {
      var error = new OutOfMemoryError();
      Runnable pausing =
          () -> {
            while (!stop) {
              Shortage.recoverFrom(error);
            }
          };
      var threads = Stream.generate(() -> Thread.startVirtualThread(pausing)).limit(400).toList();
      for (int spell = 0; spell < 6; spell++) {
        Thread.sleep(100);
        Hog.fillHeap(200);
      }
      stop = true;
      for (Thread thread : threads) {
        check(thread.join(SOON), "it goes on");
      }
    }
  }

  /** Closes a connected device as the heap runs out, so that its release is caught half way. */
  static final class Closing {
    private Closing() {}

    public static void main(String[] arguments) throws Exception {
      for (int round = 0; round < 4; round++) {
        var device = open(false);
        var ends = connect(device, ConnectionOptions.defaults());
        ends.exchange();
        var pending = ends.far().recv(device.allocate(8));
        var closing = new FutureTask<>(() -> close(device), true);
        Thread.ofPlatform().start(closing);
        // The first round loads the classes, since the JVM never again tries one that failed to
        // start.
        if (round > 0) {
          Hog.fillHeap(100);
        }
        soon(closing);
        check(kindOf(pending) == Kind.CLOSED, "its receive fails");
        Checks.eventually(
            "its threads end",
            () ->
                Thread.getAllStackTraces().keySet().stream()
                    .noneMatch(
                        thread -> thread.getName().matches("rdma-(soft|cq-poller|events).*")));
      }
    }

    private static void close(Device device) {
      while (true) {
        try {
          device.close();
          return;
        } catch (OutOfMemoryError e) {
          LockSupport.parkNanos(1_000_000);
        }
      }
    }
  }

  /** Posts to full queues, which have to build an error for each call, through several spells. */
  static final class Posting {
    private static volatile boolean stop;

    private Posting() {}

    public static void main(String[] arguments) throws Exception {
      var small = QueuePairOptions.defaults().withReceiveDepth(1).withBacklogLimit(0);
      try (var device = open(true)) {
        var ends = connect(device, ConnectionOptions.defaults().withQueuePair(small));
        var first = ends.far().recv(LocalMemory.empty());
        check(kindOf(ends.far().recv(LocalMemory.empty())) == Kind.OVERLOADED, "it is full");
        var poster = new FutureTask<>(() -> post(ends.far()), true);
        Thread.ofPlatform().daemon().start(poster);
        for (int spell = 0; spell < 3; spell++) {
          Hog.fillHeap(200);
        }
        stop = true;
        soon(poster);
        soon(ends.near().send(LocalMemory.empty()));
        soon(first);
        ends.exchange();
      }
    }

    private static void post(QueuePair queuePair) {
      while (!stop) {
        try {
          queuePair.recv(LocalMemory.empty());
        } catch (OutOfMemoryError e) {
          LockSupport.parkNanos(100_000);
        }
      }
    }
  }

  /**
   * Sends numbered messages through several spells. A call that runs out of heap is made again. If
   * a spell ends the connection, no message may be missing before that.
   */
  static final class Traffic {
    private static volatile boolean stop;
    private static volatile int received;

    private Traffic() {}

    public static void main(String[] arguments) throws Exception {
      try (var device = open(true)) {
        var ends = connect(device, ConnectionOptions.defaults().withMessageChannel());
        var sender = new FutureTask<>(() -> send(ends.near().channel()));
        var receiver = new FutureTask<>(() -> receive(ends.far().channel()));
        Thread.ofPlatform().daemon().start(sender);
        Thread.ofPlatform().daemon().start(receiver);
        for (int spell = 0; spell < 3; spell++) {
          int before = received;
          Checks.eventually(
              "messages flow",
              () -> received > before + 1000 || receiver.isDone() || sender.isDone());
          Hog.fillHeap(300);
        }
        stop = true;
        try {
          int sent = soon(sender);
          ends.near().channel().close();
          check(soon(receiver) == sent, "every message arrived");
        } catch (ExecutionException | RdmaException e) {
          Checks.checkEndedByShortage(ends);
          var _ = kindOf(receiver); // it fails, and not for a gap
        }
        connect(device, ConnectionOptions.defaults()).exchange();
      }
    }

    private static int send(MessageChannel channel) {
      int count = 0;
      byte[] message = new byte[1];
      for (CompletableFuture<Void> sent = null; !stop || sent != null; ) {
        try {
          message[0] = (byte) count;
          sent = sent == null ? channel.send(message) : sent;
          sent.join();
          sent = null;
          count++;
        } catch (OutOfMemoryError e) {
          LockSupport.parkNanos(1_000_000);
        }
      }
      return count;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // one writer
    private static int receive(MessageChannel channel) throws Exception {
      while (true) {
        try {
          var message = channel.recv(SOON);
          if (message.isEmpty()) {
            return received;
          }
          check(message.get()[0] == (byte) received++, "no message is lost or doubled");
        } catch (OutOfMemoryError e) {
          LockSupport.parkNanos(1_000_000);
        }
      }
    }
  }

  /** Has something of every kind under way, or due, while the heap is full. */
  static final class Spell {
    private Spell() {}

    public static void main(String[] arguments) throws Exception {
      var options = ConnectionOptions.defaults().withLivenessTimeout(Duration.ofSeconds(2));
      var stalling =
          options.withQueuePair(
              QueuePairOptions.defaults().withStallTimeout(Duration.ofSeconds(1)));
      try (var device = open(false);
          var acceptor = Acceptor.bind(device, ANY_PORT, options);
          var pool = device.createPool(PoolOptions.defaults().withBudgetBytes(4096))) {
        var idle = connect(device, acceptor, options);
        var watched = connect(device, stalling);
        var doomed = connect(device, acceptor, options);
        idle.exchange();
        connect(device, options).close();
        soon(pool.acquire(1)).close();
        var lease = soon(pool.acquire(4096));
        var nextLease = pool.acquire(4096);
        var lost = doomed.far().closed();
        var never = doomed.far().recv(LocalMemory.empty());
        Future<QueuePair> unanswered;
        try (var silent = new ServerSocket(0, 1, ANY_PORT.getAddress())) {
          unanswered =
              Connector.to(
                      device,
                      (InetSocketAddress) silent.getLocalSocketAddress(),
                      options.withConnectTimeout(Duration.ofSeconds(1)))
                  .connect();
          Thread closer =
              Thread.ofPlatform()
                  .start(
                      () -> {
                        Hog.awaitFullHeap();
                        lease.close();
                        doomed.near().close();
                      });
          Thread.sleep(100);
          Hog.fillHeap(1500);
          check(closer.join(SOON), "closing ends");
          check(kindOf(unanswered) == Kind.TIMEOUT, "a deadline in the spell is kept");
        }
        soon(nextLease).close();
        check(pool.availableBytes() == 4096, "the pool is whole");
        check(soon(lost).kind() == Kind.PEER_LOST, "a close in the spell is heard");
        check(kindOf(never) == Kind.PEER_LOST, "and fails the peer's receive");
        idle.exchange();
        connect(device, acceptor, options).exchange();
        try (var fresh = open(true)) {
          connect(fresh, options).exchange();
        }
        check(
            kindOf(watched.near().send(LocalMemory.empty())) == Kind.TIMEOUT, "the stall is seen");
        idle.exchange(); // the heartbeats go on too
        soon(idle.near().shutdown(SOON));
      }
    }
  }
}
