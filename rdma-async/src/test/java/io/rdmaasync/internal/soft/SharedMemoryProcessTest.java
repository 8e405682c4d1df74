package io.rdmaasync.internal.soft;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.staysPending;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Access;
import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.testing.Jvm;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Links in shared memory to a second process, which is paused, killed, or has its files cut. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SharedMemoryProcessTest {
  private static final int BYTES = 3 << 20;
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final Fabric fabric = Fabric.named("shared-memory");
  private Process child;
  private InetSocketAddress address;

  /** Lends a region to each caller, until its input ends. */
  static final class Lender {
    private Lender() {}

    public static void main(String[] arguments) throws IOException {
      Device device = Device.software();
      var region = device.allocate(BYTES, Access.REMOTE_READ, Access.REMOTE_WRITE);
      var options = ConnectionOptions.defaults().withUserData(region.remote().toBytes());
      var acceptor = Acceptor.bind(device, new InetSocketAddress(LOOPBACK, 0), options);
      var callers = new ArrayList<QueuePair>();
      Thread.startVirtualThread(
          () -> {
            while (callers.size() < 1000) {
              callers.add(acceptor.accept().join());
            }
          });
      System.out.println(acceptor.localAddress().getPort());
      System.in.readAllBytes();
    }
  }

  private void start(String compiler) throws IOException {
    ProcessBuilder command =
        Jvm.of(Lender.class.getName()).redirectError(ProcessBuilder.Redirect.INHERIT);
    command.command().set(1, compiler);
    child = command.start();
    address = new InetSocketAddress(LOOPBACK, Integer.parseInt(child.inputReader().readLine()));
  }

  @AfterEach
  void stop() {
    child.destroyForcibly();
    fabric.close();
  }

  private QueuePair connect() {
    QueuePair pair = await(Connector.to(fabric.client(), address).connect());
    assertThat(pair.connection().path()).isEqualTo(ConnectionInfo.Path.SHARED_MEMORY);
    return pair;
  }

  private static RemoteMemory lent(QueuePair pair) {
    return RemoteMemory.fromBytes(pair.connection().peerUserData());
  }

  private void assertWritesAndReadsBack(QueuePair pair, int seed) {
    byte[] data = Bytes.pattern(seed, BYTES);
    try (var source = Bytes.regionOf(fabric.client(), data);
        var target = fabric.client().allocate(BYTES)) {
      await(pair.write(source, lent(pair)));
      await(pair.read(target, lent(pair)));
      Bytes.assertHolds(target, data);
    }
  }

  private void signal(String name) throws Exception {
    assertThat(
            new ProcessBuilder("sh", "-c", "kill -" + name + " " + child.pid()).start().waitFor())
        .isZero();
  }

  @Test
  void aPausedPeerKeepsItsLinkAndAKilledOneEndsIt() throws Exception {
    start("-XX:TieredStopAtLevel=1");
    QueuePair pair = connect();
    assertWritesAndReadsBack(pair, 1);
    var source = fabric.client().allocate(BYTES);

    signal("STOP");
    var duringPause = pair.write(source, lent(pair));
    // This outlasts the time after which a quiet link gives up its large ring.
    Thread.sleep(1200);
    staysPending(duringPause);
    signal("CONT");
    await(duringPause);
    assertWritesAndReadsBack(pair, 2);

    signal("STOP");
    var beforeKill = pair.write(source, lent(pair));
    signal("KILL");
    failure(beforeKill, Kind.PEER_LOST);
  }

  /** Each tier of the JVM has its own way to meet a missing page. */
  @ParameterizedTest
  @ValueSource(strings = {"-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"})
  void aFileThatIsCutShortEndsOnlyItsConnection(String compiler) throws Exception {
    start(compiler);
    QueuePair neighbour = connect();
    var source = fabric.client().allocate(BYTES);
    for (int i = compiler.equals("-Xint") ? 0 : 30_000; i > 0; i--) {
      neighbour.write(source.slice(0, 64), lent(neighbour).slice(0, 64)).join();
    }
    var random = new Random(1);
    for (int round = 0; round < 12; round++) {
      long owner = round % 2 == 0 ? child.pid() : ProcessHandle.current().pid();
      List<String> before = ringFiles(owner).stream().map(RingFileOf::name).toList();
      QueuePair pair = connect();
      int bytes = round % 4 < 2 ? 64 : BYTES;
      var traffic = Await.inBackground(() -> transferUntilItFails(pair, bytes));
      RingFileOf file =
          ringFiles(owner).stream()
              .filter(each -> !before.contains(each.name()))
              .findAny()
              .orElseThrow();
      Thread.sleep(random.nextInt(30));
      try (var open = FileChannel.open(file.descriptor(), StandardOpenOption.WRITE)) {
        // The owner may be growing the file just now, which fills the gap with zeros.
        do {
          open.truncate(round < 8 ? 0 : RingMemory.SMALL_START);
          Thread.sleep(1);
        } while (!traffic.isDone());
      }
      await(traffic);
      pair.close();
    }
    assertWritesAndReadsBack(neighbour, 3);
  }

  private void transferUntilItFails(QueuePair pair, int bytes) {
    try (var local = fabric.client().allocate(bytes)) {
      while (true) {
        pair.write(local, lent(pair).slice(0, bytes)).join();
        pair.read(local, lent(pair).slice(0, bytes)).join();
      }
    } catch (CompletionException | RdmaException e) {
      assertThat(await(pair.closed()).kind()).isIn(Kind.PEER_LOST, Kind.BROKEN);
    }
  }

  private record RingFileOf(Path descriptor, String name) {}

  /** The files have no names, but the descriptors of this test's own two processes lead to them. */
  private static List<RingFileOf> ringFiles(long pid) throws IOException {
    var found = new ArrayList<RingFileOf>();
    try (var descriptors = Files.newDirectoryStream(Path.of("/proc/" + pid + "/fd"))) {
      for (Path descriptor : descriptors) {
        String name = target(descriptor);
        if (name.startsWith("/dev/shm/rdma-async-")) {
          found.add(new RingFileOf(descriptor, name));
        }
      }
    }
    return found;
  }

  private static String target(Path descriptor) {
    try {
      return Files.readSymbolicLink(descriptor).toString();
    } catch (IOException closedMeanwhile) {
      return "";
    }
  }
}
