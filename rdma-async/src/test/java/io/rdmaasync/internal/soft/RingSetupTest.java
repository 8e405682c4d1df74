package io.rdmaasync.internal.soft;

import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Status;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** When a link uses shared memory, and what its files hold and leave. */
class RingSetupTest extends TwoNodes {
  @TempDir private Path folder;
  private final AtomicLong free = new AtomicLong(Long.MAX_VALUE);

  private RingFolder rings() {
    return new RingFolder(folder) {
      @Override
      long freeBytes() {
        return free.get();
      }
    };
  }

  private void open(Node dialler, Node listener) {
    left = dialler;
    right = listener;
    a = left.pair();
    b = right.pair();
  }

  private void open() {
    open(new Node(Node.Way.SHARED_MEMORY, rings()), new Node(Node.Way.SHARED_MEMORY, rings()));
  }

  private void assertWorksOn(ConnectionInfo.Path path) {
    var connector = Node.bind(a, Rendezvous.Role.CONNECTOR, null);
    var acceptor = Node.bind(b, Rendezvous.Role.ACCEPTOR, connector);
    b.connect(Node.route(connector));
    a.connect(Node.route(acceptor));
    assertWrites(100);
    assertThat(List.of(a.path(), b.path())).containsOnly(path);
    assertThat(folder).isEmptyDirectory();
  }

  private void assertWrites(int bytes) {
    var source = left.memory(bytes).random(bytes);
    var target = right.memory(bytes, Access.REMOTE_WRITE);
    Node.post(a, 1, Opcode.WRITE, target, source);
    left.expect(1);
    assertThat(target.bytes().mismatch(source.bytes())).isEqualTo(-1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"off", "elsewhere", "missing", "full"})
  void anObstacleAtEitherEndGivesTcp(String obstacle, @TempDir Path elsewhere) {
    for (boolean atDialler : List.of(true, false)) {
      var able = new Node(Node.Way.SHARED_MEMORY, new RingFolder(folder));
      free.set(RingFolder.RESERVE_BYTES);
      Node unable =
          switch (obstacle) {
            case "off" -> new Node(Node.Way.TCP, new RingFolder(folder));
            case "elsewhere" -> new Node(Node.Way.SHARED_MEMORY, new RingFolder(elsewhere));
            case "missing" ->
                new Node(Node.Way.SHARED_MEMORY, new RingFolder(folder.resolve("no")));
            default -> new Node(Node.Way.SHARED_MEMORY, rings());
          };
      open(atDialler ? unable : able, atDialler ? able : unable);
      assertWorksOn(ConnectionInfo.Path.TCP);
      assertThat(elsewhere).isEmptyDirectory();
      assertThat(mappings()).isZero();
      if (atDialler) {
        closeNodes();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anEndWithNoQuotaLeftSparesItsPeerTheTry(boolean atDialler) {
    var tries = new AtomicLong();
    var counting =
        new RingFolder(folder) {
          @Override
          long freeBytes() {
            tries.incrementAndGet();
            return Long.MAX_VALUE;
          }
        };
    var able = new Node(Node.Way.SHARED_MEMORY, counting);
    var unable = new Node(Node.Way.SHARED_MEMORY, new RingFolder(folder, new RingQuota(0)));

    open(atDialler ? unable : able, atDialler ? able : unable);

    assertWorksOn(ConnectionInfo.Path.TCP);
    assertThat(tries).hasValue(0);
  }

  /** A second connect stands for a thread that lost its core just before it dialled. */
  @Test
  void aLateDialThatFindsNoListenerDoesNotEndALinkThatIsBeingSetUp() throws InterruptedException {
    var settingUp = new AtomicLong();
    var goOn = new CompletableFuture<Long>();
    var slow =
        new RingFolder(folder) {
          @Override
          long freeBytes() {
            settingUp.incrementAndGet();
            return goOn.join();
          }
        };
    open(new Node(Node.Way.SHARED_MEMORY, slow), new Node(Node.Way.SHARED_MEMORY, slow));
    var first = Node.bind(a, Rendezvous.Role.BY_HAND, null);
    var second = Node.bind(b, Rendezvous.Role.BY_HAND, null);
    a.connect(Node.route(second));
    b.connect(Node.route(first));
    try {
      until("both ends make their files", () -> settingUp.get() == 2);
      a.connect(Node.route(second));
      b.connect(Node.route(first));
      Thread.sleep(100);
    } finally {
      goOn.complete(Long.MAX_VALUE);
    }

    assertWrites(100);
    assertThat(List.of(a.path(), b.path())).containsOnly(ConnectionInfo.Path.SHARED_MEMORY);
  }

  @Test
  void aFileIsPrivateAndHasANameOnlyUntilBothEndsHaveIt() throws IOException {
    open();
    try (var peer = new MockRingPeer(b, rings()).createFile()) {
      assertThat(Files.getPosixFilePermissions(peer.victimsPath))
          .isEqualTo(PosixFilePermissions.fromString("rw-------"));
      peer.join();
      until("the link is up", () -> b.path() == ConnectionInfo.Path.SHARED_MEMORY);
      assertThat(folder).isEmptyDirectory();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"token", "readable", "link", "short", "absent"})
  void aFileThatIsNotThePeersOwnIsNotUsed(String fault, @TempDir Path elsewhere)
      throws IOException {
    open();
    try (var peer = new MockRingPeer(b, rings()).createFile()) {
      switch (fault) {
        case "token" ->
            peer.ownFile.write(ByteBuffer.wrap(new byte[] {(byte) ~peer.token[15]}), 15);
        case "readable" ->
            Files.setPosixFilePermissions(
                peer.ownPath, PosixFilePermissions.fromString("rw-r--r--"));
        case "link" ->
            Files.createSymbolicLink(
                peer.ownPath, Files.move(peer.ownPath, elsewhere.resolve("moved")));
        case "short" -> peer.ownFile.truncate(100);
        default -> Files.delete(peer.ownPath);
      }
      peer.say(RingSetup.YES);
      assertThat(peer.hear()).isEqualTo(RingSetup.NO);
      peer.say(RingSetup.YES);

      Node.post(b, 1, Opcode.WRITE, null);
      assertThat(peer.hear()).as("the first byte over TCP").isEqualTo(LinkFrame.WRITE);
      assertThat(b.path()).isEqualTo(ConnectionInfo.Path.TCP);
      assertThat(folder).isEmptyDirectory();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void aPeerThatGoesAtAnyStepLeavesNothing(int steps) throws IOException {
    open();
    try (var peer = new MockRingPeer(b, rings())) {
      if (steps > 0) {
        peer.createFile();
      }
      if (steps > 1) {
        peer.say(RingSetup.YES);
        assertThat(peer.hear()).isEqualTo(RingSetup.YES);
      }
    }
    Node.send(b, 1);
    right.expect(1, Status.RETRIES_EXCEEDED);
    until("all is gone", () -> folder.toFile().list().length + mappings() + openFileBytes() == 0);
  }

  @Test
  void closingWhileThePeerIsSilentLeavesNothing() throws IOException {
    open();
    try (var peer = new MockRingPeer(b, rings()).createFile()) {
      right.close(b);
      assertThat(peer.hear()).isEqualTo(-1);
    }
    until("all is gone", () -> folder.toFile().list().length + mappings() + openFileBytes() == 0);
  }

  @Test
  void whatKilledProcessesLeftIsRemovedByTheNextLink() throws IOException {
    var old = FileTime.from(Instant.now().minus(RingFolder.ABANDONED_AFTER.multipliedBy(2)));
    Files.setLastModifiedTime(Files.createFile(rings().file(new byte[16], true)), old);
    Path foreign =
        Files.setLastModifiedTime(Files.createFile(folder.resolve("rdma-async-notes")), old);
    Path young = Files.createFile(rings().file(new byte[16], false));
    open();
    Node.connect(Node.Way.SHARED_MEMORY, a, b);
    try (var files = Files.list(folder)) {
      assertThat(files).containsExactlyInAnyOrder(foreign, young);
    }
  }

  @Test
  void aLinkHoldsALargeRingOnlyWhileItIsBusy() {
    open();
    assertWorksOn(ConnectionInfo.Path.SHARED_MEMORY);
    for (int spell = 0; spell < 2; spell++) {
      assertWrites(4 << 20);
      until(
          "it has a large ring",
          () -> {
            assertWrites(1 << 20);
            return openFileBytes() >= RingMemory.BYTES;
          });
      // Each file starts with a hole in place of its large ring, so the other direction needs a
      // spell too.
      var source = right.memory(1 << 20, Access.REMOTE_READ);
      Node.post(a, 2, Opcode.READ, source, left.memory(1 << 20));
      left.expect(2);
      until("both files are small", () -> openFileBytes() == 2 * RingMemory.LARGE_START);
    }
    assertWrites(100);
    left.close(a);
    right.close(b);
    until("all is gone", () -> mappings() + openFileBytes() == 0);
  }

  @Test
  void withNoRoomToGrowALinkGoesOnWithItsSmallRing() {
    open();
    assertWorksOn(ConnectionInfo.Path.SHARED_MEMORY);
    free.set(0);
    assertWrites(4 << 20);
    until(
        "the dialler's file is small",
        () -> openFileBytes() == RingMemory.LARGE_START + RingMemory.BYTES);
    assertWrites(4 << 20);
  }

  private long mappings() {
    try (var lines = Files.lines(Path.of("/proc/self/maps"))) {
      return lines.filter(line -> line.contains(folder.toString())).count();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the length of the folder's files that are open, whether or not they have names. */
  private long openFileBytes() {
    try (var descriptors = Files.list(Path.of("/proc/self/fd"))) {
      return descriptors.mapToLong(this::bytesIfInFolder).sum();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private long bytesIfInFolder(Path descriptor) {
    try {
      return Files.readSymbolicLink(descriptor).startsWith(folder) ? Files.size(descriptor) : 0;
    } catch (IOException closedMeanwhile) {
      return 0;
    }
  }
}
