package io.rdmaasync.internal.soft;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Status;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FaultTest extends TwoNodes {
  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void badRemoteAccessFailsBothEndsAndChangesNoByte(Node.Way way) {
    open(way);
    var open = right.memory(1 << 20, Access.values());
    var closed = right.memory(1 << 20, Access.values());
    closed.region().close();
    var shorter = right.register(open.bytes().asSlice(0, 4), Access.values());
    var otherDomain = left.register(open.bytes(), Access.values());
    var noRight = right.register(open.bytes());
    for (Opcode opcode : List.of(Opcode.WRITE, Opcode.READ, Opcode.FETCH_AND_ADD)) {
      for (var bad : List.of(closed, open.withKeyOf(shorter), otherDomain, noRight)) {
        var pairs = Node.connect(way, left.pair(), right.pair());
        Node.receive(pairs.b().receives(), 9);
        Node.post(pairs.a(), 0, Opcode.WRITE, null);
        Node.post(
            pairs.a(), 1, opcode, bad, left.memory(opcode.isAtomic() ? 8 : 1 << 20).random(1));
        Node.post(pairs.a(), 2, Opcode.WRITE, open, left.memory(8).random(1));
        left.expect(0);
        left.expect(1, Status.REMOTE_ACCESS);
        left.expect(2, Status.FLUSHED);
        right.expect(9, Status.FLUSHED);
      }
    }
    assertThat(open.isZero() && closed.isZero()).isTrue();
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void receiveTooSmall(Node.Way way) {
    connect(way);
    var small = right.memory(1 << 20);
    Node.receive(b.receives(), 2, small);
    Node.send(a, 1, left.memory(16 << 20).random(1));
    right.expect(2, Status.LOCAL_OPERATION);
    right.close(b);
    left.expect(1, Status.REMOTE_OPERATION);
    assertThat(small.isZero()).isTrue();
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  @SuppressWarnings("MustBeClosedChecker") // closing it at the wrong time is the test
  void closedArenaFailsOnlyTheSenderAndOnlyInTurn(Node.Way way) throws InterruptedException {
    connect(way);
    Arena arena = Arena.ofShared();
    var gone = left.register(arena.allocate(1 << 20));
    Node.send(a, 1);
    Node.send(a, 2, gone);
    arena.close();
    Node.receive(b.receives(), 3);
    Node.receive(b.receives(), 4, right.memory(1 << 20));
    left.expect(1);
    left.expect(2, Status.LOCAL_OPERATION);
    right.expect(3);
    right.expectNothing();
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void finiteRetriesEndASendWithoutAReceive(Node.Way way) {
    open(way);
    for (int retries : new int[] {0, 3}) {
      for (boolean shares : new boolean[] {false, true}) {
        var shared = shares ? right.domain.createSharedQueue(4, 1, cause -> {}) : null;
        var options = QueuePairOptions.defaults().withRnrRetryCount(retries);
        a = left.pair(OptionalInt.empty(), null, options);
        b = right.pair(OptionalInt.empty(), shared, options);
        Node.connect(way, a, b);
        Node.receive(shares ? shared.receives() : b.receives(), 3);
        Node.send(a, 1);
        Node.send(a, 2);
        left.expect(1);
        left.expect(2, Status.RNR_RETRIES_EXCEEDED);
        right.expect(3);
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void lostPeerFailsSendsButNotIdleReceives(Node.Way way) throws InterruptedException {
    connect(way);
    Node.receive(a.receives(), 1);
    right.close(b);
    left.expectNothing();
    Node.post(a, 2, Opcode.WRITE, null);
    left.expect(2, Status.RETRIES_EXCEEDED);
    left.expect(1, Status.FLUSHED);
  }

  @ParameterizedTest
  @EnumSource(names = {"BY_HAND_IN_PROCESS", "BY_HAND_SHARED_MEMORY", "BY_HAND_TCP"})
  void peerThatClosesWithoutConnectingFailsSends(Node.Way way) throws InterruptedException {
    open(way);
    a = left.pair();
    b = right.pair();
    Node.bind(a, Rendezvous.Role.BY_HAND, null);
    a.connect(Node.route(Node.bind(b, Rendezvous.Role.BY_HAND, null)));
    Node.send(a, 1);
    left.expectNothing();
    right.close(b);
    left.expect(1, Status.RETRIES_EXCEEDED);
  }

  @Test
  void acknowledgementSurvivesACloseWithTrafficInBothDirections() {
    open(Node.Way.TCP);
    var here = left.memory(8 << 20, Access.REMOTE_WRITE);
    var there = right.memory(8 << 20, Access.REMOTE_WRITE);
    for (int i = 0; i < 20; i++) {
      try (var receiver = new Node(Node.Way.TCP)) {
        a = left.pair();
        b = receiver.pair();
        var target = receiver.register(there.bytes(), Access.REMOTE_WRITE);
        Node.connect(Node.Way.TCP, a, b);
        Node.receive(b.receives(), 3);
        Node.post(b, 4, Opcode.WRITE, here, target);
        Node.send(a, 1);
        Node.post(a, 2, Opcode.WRITE, target, here);
        while (receiver.next().id() != 3) {
          // The write may finish first.
        }
      }
      left.expect(1);
      assertThat(left.next().status()).isIn(Status.SUCCESS, Status.RETRIES_EXCEEDED);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void closedRegionIsNotTouchedByATransferUnderWay(Node.Way way) {
    connect(way);
    var source = left.memory(4 << 20).random(1);
    var target = right.memory(4 << 20, Access.REMOTE_WRITE);
    for (int i = 0; i < 250; i++) {
      Node.post(a, i, Opcode.WRITE, target, source);
    }
    left.expect(0);
    target.region().close();
    target.bytes().fill((byte) 0);
    Node.post(a, 250, Opcode.WRITE, target, source);
    Node.Done failed;
    do {
      failed = left.next();
    } while (failed.status() == Status.SUCCESS);
    assertThat(failed.status()).isEqualTo(Status.REMOTE_ACCESS);
    assertThat(target.isZero()).isTrue();
  }
}
