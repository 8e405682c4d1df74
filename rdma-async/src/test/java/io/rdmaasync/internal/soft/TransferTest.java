package io.rdmaasync.internal.soft;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderSharedQueue;
import io.rdmaasync.internal.provider.Rendezvous;
import java.lang.foreign.ValueLayout;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalInt;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TransferTest extends TwoNodes {
  private static final int[] SIZES = {
    1, 7, 8, 9, 4096, 8199, 16384, 16385, 65537, 1048576, 1048577, 1048583, 5_000_003
  };

  @ParameterizedTest
  @EnumSource
  void everySizeIsSentWrittenAndRead(Node.Way way) {
    connect(way);
    for (int size : SIZES) {
      var source = left.memory(size).random(size);
      var received = right.memory(size + 1);
      var written = right.memory(size, Access.REMOTE_WRITE, Access.REMOTE_READ);
      var read = left.memory(size);
      Node.receive(b.receives(), 10, received);
      Node.receive(b.receives(), 11);
      Node.send(a, 1, source);
      Node.post(a, 2, Opcode.WRITE_WITH_IMMEDIATE, written, source);
      Node.post(a, 3, Opcode.READ, written, read);
      left.expect(1);
      left.expect(2);
      left.expect(3);
      assertThat(right.expect(10).length()).isEqualTo(size);
      assertThat(right.expect(11))
          .isEqualTo(
              new Node.Done(
                  11, 0, size, Completions.HAS_IMMEDIATE | Completions.IS_WRITE, 2, 0, 0));
      assertThat(received.bytes().mismatch(source.bytes())).isEqualTo(size);
      assertThat(read.bytes().mismatch(source.bytes())).isEqualTo(-1);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void slicesAreGatheredAndScattered(Node.Way way) {
    connect(way);
    var from = left.memory(700_000).random(1);
    var to = right.memory(700_000);
    Node.receive(
        b.receives(), 2, to.slice(0, 20_000), to.slice(20_000, 679_997), to.slice(699_997, 3));
    Node.send(a, 1, from.slice(0, 5), from.slice(5, 300_000), from.slice(300_005, 399_995));
    left.expect(1);
    right.expect(2);
    assertThat(to.bytes().mismatch(from.bytes())).isEqualTo(-1);
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void emptyRequestsNeedNoKeyAndUnsignalledOnesNoCompletion(Node.Way way) {
    connect(way);
    a.sends().add(1, Opcode.WRITE, 0, 0);
    a.sends().remote(0, 0);
    Node.post(a, 2, Opcode.READ, null);
    Node.send(a, 3);
    Node.receive(b.receives(), 4);
    left.expect(2);
    left.expect(3);
    assertThat(right.expect(4).length()).isZero();
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void writeDoesNotOvertakeRead(Node.Way way) {
    connect(way);
    int size = 16 << 20;
    var remote = right.memory(size, Access.REMOTE_READ, Access.REMOTE_WRITE);
    var read = left.memory(size).random(1);
    Node.post(a, 1, Opcode.READ, remote, read);
    Node.post(a, 2, Opcode.WRITE, remote.slice(size - 64, 64), left.memory(64).random(2));
    left.expect(1);
    left.expect(2);
    assertThat(read.isZero()).isTrue();
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void atomicsYieldTheOldValue(Node.Way way) {
    connect(way);
    var word = right.memory(8, Access.REMOTE_ATOMIC);
    var results = left.memory(8 * 101);
    Node.post(a, 0, Opcode.FETCH_AND_ADD, word, results.slice(0, 8));
    Node.post(a, 1, Opcode.COMPARE_AND_SWAP, word, results.slice(8, 8));
    for (int i = 2; i <= 100; i++) {
      Node.post(a, i, Opcode.FETCH_AND_ADD, word, results.slice(8L * i, 8));
    }
    for (int i = 0; i <= 100; i++) {
      left.expect(i);
      assertThat(results.bytes().getAtIndex(ValueLayout.JAVA_LONG, i)).isEqualTo(i < 2 ? i : i + 5);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void ownWorkCompletesWhileThePeersSendWaits(Node.Way way) throws InterruptedException {
    connect(way);
    Node.send(b, 1, right.memory(8 << 20));
    Node.receive(b.receives(), 2);
    Node.send(a, 3);
    Node.post(a, 4, Opcode.READ, right.memory(1 << 20, Access.REMOTE_READ), left.memory(1 << 20));
    left.expect(3);
    left.expect(4);
    right.expect(2);
    right.expectNothing();
    Node.receive(a.receives(), 5, left.memory(8 << 20));
    left.expect(5);
    right.expect(1);
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void sharedQueueServesEverySender(Node.Way way) {
    open(way);
    ProviderSharedQueue shared = right.domain.createSharedQueue(4, 1, cause -> {});
    for (int sender = 0; sender < 5; sender++) {
      var pair = left.pair();
      Node.connect(way, pair, right.pair(OptionalInt.empty(), shared, QueuePairOptions.defaults()));
      for (int i = 0; i < 20; i++) {
        Node.post(pair, sender * 20L + i, Opcode.SEND_WITH_IMMEDIATE, null);
      }
    }
    var seen = new HashSet<Integer>();
    for (int i = 0; i < 100; i += 2) {
      Node.receive(shared.receives(), i);
      Node.receive(shared.receives(), i + 1);
      seen.add(right.next().immediate());
      seen.add(right.next().immediate());
    }
    assertThat(seen).hasSize(100);
  }

  @ParameterizedTest
  @EnumSource(names = {"BY_HAND_IN_PROCESS", "BY_HAND_SHARED_MEMORY", "BY_HAND_TCP"})
  void eitherEndMayConnectFirstAndSendAtOnce(Node.Way way) throws InterruptedException {
    open(way);
    for (Node first : List.of(left, right)) {
      Node second = first.equals(left) ? right : left;
      a = first.pair();
      b = second.pair();
      Address early = Node.bind(a, Rendezvous.Role.BY_HAND, null);
      Address late = Node.bind(b, Rendezvous.Role.BY_HAND, null);
      a.connect(Node.route(late));
      Node.send(a, 1);
      Node.receive(b.receives(), 2);
      first.expectNothing();
      b.connect(Node.route(early));
      first.expect(1);
      second.expect(2);
    }
  }
}
