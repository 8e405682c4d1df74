package io.rdmaasync.internal.soft;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.Status;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A mock peer writes what it likes into the rings. It may lose its own connection, but it reaches
 * no memory that it has no right to, makes nothing throw, and leaves the connection beside it
 * alone.
 */
class ScribbledRingsTest extends TwoNodes {
  private static final int WINDOW = 20_000;
  private static final int REQUESTS = 4;

  private final List<Throwable> faults = new CopyOnWriteArrayList<>();
  private final MemorySegment all = Arena.ofAuto().allocate(3 * WINDOW, 8);
  private RingFolder folder;
  private Node.Memory window;
  private Node.Memory readOnly;

  @BeforeEach
  void connectANeighbour(@TempDir Path scratch) {
    folder = new RingFolder(scratch);
    left = new Node(Node.Way.SHARED_MEMORY, folder);
    right = new Node(Node.Way.SHARED_MEMORY, folder);
    a = left.pair();
    b = right.pair();
    Node.connect(Node.Way.SHARED_MEMORY, a, b);
    window = right.register(all.asSlice(WINDOW, WINDOW), Access.values());
    readOnly = right.register(all.asSlice(2 * WINDOW), Access.REMOTE_READ);
  }

  @AfterEach
  void nothingElseWasHarmed() {
    assertThat(faults).isEmpty();
    assertThat(readOnly.isZero()).isTrue();
    assertThat(right.register(all.asSlice(0, WINDOW)).isZero()).isTrue();
    Node.post(b, 1, Opcode.WRITE, null);
    right.expect(1);
  }

  private ProviderQueuePair victim() {
    return right.pair(OptionalInt.empty(), null, QueuePairOptions.defaults(), faults::add);
  }

  @Test
  void randomBytesAtRandomTimes() throws IOException {
    long first = Long.getLong("rdma.seed", 1);
    for (long seed = first; seed < first + 150; seed++) {
      try {
        scribble(new Random(seed));
        nothingElseWasHarmed();
      } catch (AssertionError e) {
        throw new AssertionError("-Drdma.seed=" + seed + " failed", e);
      }
    }
    assertThat(window.isZero()).as("no request was ever carried out").isFalse();
  }

  private void scribble(Random random) throws IOException {
    ProviderQueuePair victim = victim();
    for (int id = 0; id < REQUESTS; id++) {
      Node.receive(victim.receives(), id, window);
      Node.post(
          victim, REQUESTS + id, Opcode.WRITE, window, window.slice(0, random.nextInt(WINDOW)));
    }
    try (var peer = new MockRingPeer(victim, folder).createFile().join()) {
      List<MemorySegment> files = List.of(peer.map(peer.ownFile), peer.map(peer.victimsFile));
      for (int round = 0; round < 20; round++) {
        peer.write(request(random));
        if (random.nextInt(40) == 0) {
          peer.switchRings(random.nextBoolean());
        }
        // These writes race with the victim, which the bell has just woken.
        peer.say(RingWire.BELL);
        for (int left = random.nextInt(round + 1); left > 0; left--) {
          scribbleOn(files.get(random.nextInt(8) / 7), random);
        }
      }
      peer.socket.shutdownOutput();
      peer.socket.getInputStream().readAllBytes();
    } catch (SocketException | ProtocolException e) {
      // The victim has hung up, or the mock has met its own scribbles.
    }
    right.close(victim);
    var finished = new ArrayList<Long>();
    while (finished.size() < 2 * REQUESTS) {
      finished.add(right.next().id());
    }
    assertThat(finished).doesNotHaveDuplicates();
  }

  private ByteBuffer request(Random random) {
    Opcode opcode = List.of(Opcode.values()).get(random.nextInt(Opcode.values().length));
    var request = new WorkRequest();
    request.opcode = random.nextBoolean() ? opcode : Opcode.WRITE;
    request.length =
        request.opcode.isAtomic() ? 8 : random.nextInt(random.nextInt(8) == 0 ? 9000 : 100);
    Node.Memory target = random.nextInt(40) == 0 ? readOnly : window;
    request.remoteKey = target.region().remoteKey();
    request.remoteAddress = target.bytes().address() + 8L * random.nextInt(-20, WINDOW / 8);
    byte[] payload = new byte[request.opcode.fills() ? 0 : (int) request.length];
    random.nextBytes(payload);
    ByteBuffer out = ByteBuffer.allocate(LinkFrame.MAX_HEADER_BYTES + payload.length);
    LinkFrame.putCommon(out, LinkFrame.typeOf(request.opcode), payload.length, 0, 0);
    LinkFrame.putRequest(out, request);
    return out.put(payload).flip();
  }

  /** Most writes aim at the indexes, and at the lengths and frame headers that start a line. */
  private static void scribbleOn(MemorySegment file, Random random) {
    int line = RingMemory.SMALL_START + RingMemory.LINE_BYTES * random.nextInt(60);
    int[] words = {RingMemory.SLEEP, RingMemory.SMALL_CONSUMED, RingMemory.LARGE_CONSUMED};
    long[] values = {0, -1, 64L * random.nextInt(300), random.nextInt(20_000), random.nextLong()};
    long value = values[random.nextInt(values.length)];
    switch (random.nextInt(10)) {
      case 0 -> file.set(JAVA_LONG, words[random.nextInt(words.length)], value);
      case 1, 2, 3 -> file.set(JAVA_LONG, line + Ring.LENGTH, value);
      case 4 -> file.set(JAVA_BYTE, random.nextLong(file.byteSize()), (byte) value);
      default -> file.set(JAVA_BYTE, line + Ring.HEADER_BYTES + random.nextInt(32), (byte) value);
    }
  }

  @ParameterizedTest
  @ValueSource(
      longs = {-1, RingMemory.SMALL_BYTES - Ring.HEADER_BYTES + 1, 1L << 32, Long.MAX_VALUE})
  void aRecordThatLeavesItsRingEndsTheLink(long length) throws IOException {
    ProviderQueuePair victim = victim();
    try (var peer = new MockRingPeer(victim, folder).createFile().join()) {
      Ring ring = Ring.small(peer.memory().get(RingMemory.SALT));
      peer.memory().set(ring.offset() + Ring.LENGTH, length);
      peer.memory().set(ring.offset(), ring.stamp());
      peer.say(RingWire.BELL);
      Node.send(victim, 7);
      right.expect(7, Status.RETRIES_EXCEEDED);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {-64, 1, 1L << 32})
  void anImpossiblePositionEndsTheLink(long consumed) throws IOException {
    ProviderQueuePair victim = victim();
    try (var peer = new MockRingPeer(victim, folder).createFile().join()) {
      peer.memory().set(RingMemory.SMALL_CONSUMED, consumed);
      Node.post(victim, 7, Opcode.WRITE, window, window);
      right.expect(7, Status.RETRIES_EXCEEDED);
    }
  }

  @Test
  void aStrangeByteOnTheSocketEndsTheLink() throws IOException {
    ProviderQueuePair victim = victim();
    try (var peer = new MockRingPeer(victim, folder).createFile().join()) {
      peer.say(99);
      Node.send(victim, 7);
      right.expect(7, Status.RETRIES_EXCEEDED);
    }
  }
}
