package io.rdmaasync.internal.soft;

import static io.rdmaasync.conformance.Await.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.provider.Status;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** An error at any step of a link's work ends that connection alone, with its cause and no gap. */
class LinkErrorsTest extends TwoNodes {
  /** Where the error strikes. The requester is on the left. */
  enum Step {
    SEND_SOURCE(Opcode.SEND, true),
    SEND_TARGET(Opcode.SEND, false),
    WRITE_SOURCE(Opcode.WRITE, true),
    WRITE_TARGET(Opcode.WRITE, false),
    READ_SOURCE(Opcode.READ, false),
    READ_TARGET(Opcode.READ, true),
    ATOMIC_WORD(Opcode.FETCH_AND_ADD, false),
    ATOMIC_RESULT(Opcode.FETCH_AND_ADD, true);

    final Opcode opcode;
    final boolean onTheLeft;

    Step(Opcode opcode, boolean onTheLeft) {
      this.opcode = opcode;
      this.onTheLeft = onTheLeft;
    }
  }

  private static final Access[] ALL = {
    Access.REMOTE_READ, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC
  };

  private final CompletableFuture<RdmaException> leftFault = new CompletableFuture<>();
  private final CompletableFuture<RdmaException> rightFault = new CompletableFuture<>();

  /** Short requests are carried out by the poster, and long ones by the device's threads. */
  static Stream<Arguments> everyStep() {
    var cases = new ArrayList<Arguments>();
    for (Node.Way way : List.of(Node.Way.IN_PROCESS, Node.Way.SHARED_MEMORY, Node.Way.TCP)) {
      for (Step step : Step.values()) {
        cases.add(Arguments.of(way, step, Long.BYTES));
        if (!step.opcode.isAtomic()) {
          cases.add(Arguments.of(way, step, 200_000));
        }
      }
    }
    return cases.stream();
  }

  @ParameterizedTest
  @MethodSource("everyStep")
  void anErrorInACopy(Node.Way way, Step step, int bytes) {
    open(way);
    Node.Pairs others = Node.connect(way, left.pair(), right.pair());
    a = pair(left, OptionalInt.empty(), leftFault::complete);
    b = pair(right, OptionalInt.empty(), rightFault::complete);
    Node.connect(way, a, b);
    var local = step.onTheLeft ? throwing(left, bytes) : left.memory(bytes);
    var remote = step.onTheLeft ? right.memory(bytes, ALL) : throwing(right, bytes);
    var later = right.memory(8, ALL);
    Node.post(a, 1, Opcode.WRITE, null);
    left.expect(1);

    if (step.opcode.isSend()) {
      Node.receive(b.receives(), 20, remote);
    }
    Node.post(a, 2, step.opcode, step.opcode.isSend() ? null : remote, local);
    Node.post(a, 3, Opcode.WRITE, later, left.memory(8).random(1));

    assertThat(List.of(left.next(), left.next()))
        .noneMatch(done -> done.status() == Status.SUCCESS);
    RdmaException cause = await(step.onTheLeft ? leftFault : rightFault);
    assertThat(cause.kind()).isEqualTo(Kind.BROKEN);
    assertThat(cause).hasCauseInstanceOf(WrongThreadException.class);
    // An atomic has taken effect before its result comes back, and so may what follows it.
    if (step != Step.ATOMIC_RESULT) {
      assertThat(later.isZero()).as("nothing lands after the error").isTrue();
    }
    if (step.opcode.isSend()) {
      b.abort();
      right.expect(20, Status.FLUSHED);
    }
    assertWorks(others);
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "SHARED_MEMORY", "TCP"})
  void aCompletionQueueThatCannotGrow(Node.Way way) throws ReflectiveOperationException {
    open(way);
    Node.Pairs others = Node.connect(way, left.pair(), right.pair());
    var mayFlush = new CompletableFuture<Boolean>();
    a = left.pair();
    b =
        pair(
            right,
            OptionalInt.empty(),
            cause -> {
              rightFault.complete(cause);
              mayFlush.join();
            });
    Node.connect(way, a, b);
    Field filling = SoftCq.class.getDeclaredField("filling");
    filling.setAccessible(true);
    Object healthy = filling.get(right.cq);
    filling.set(right.cq, new long[0]);
    try {
      Node.receive(b.receives(), 1);
      Node.receive(b.receives(), 2);
      Node.send(a, 1);
      Node.send(a, 2);
      assertThat(await(rightFault)).hasCauseInstanceOf(IndexOutOfBoundsException.class);
    } finally {
      filling.set(right.cq, healthy);
      mayFlush.complete(true);
    }

    right.expect(1, Status.FLUSHED);
    right.expect(2, Status.FLUSHED);
    assertThat(List.of(left.next(), left.next()))
        .noneMatch(done -> done.status() == Status.SUCCESS);
    assertWorks(others);
  }

  @ParameterizedTest
  @EnumSource(names = {"IN_PROCESS", "TCP"})
  void anErrorInReceivingADatagramEndsOnlyTheReceiver(Node.Way way) {
    open(way);
    a = pair(left, OptionalInt.of(7), leftFault::complete);
    b = pair(right, OptionalInt.of(7), rightFault::complete);
    Node.bind(a, Rendezvous.Role.BY_HAND, null);
    Address receiver = Node.bind(b, Rendezvous.Role.BY_HAND, null);
    Node.receive(b.receives(), 1, throwing(right, 100));

    a.sends().add(2, Opcode.SEND, SendChain.SIGNALED, 0);
    a.sends().destination(a.createAddressHandle(receiver), b.number(), 7);
    a.sends().post();

    left.expect(2);
    right.expect(1, Status.FLUSHED);
    assertThat(await(rightFault)).hasCauseInstanceOf(WrongThreadException.class);
    assertThat(leftFault).isNotDone();
  }

  @Test
  void aListenerOfAnotherVersionEndsTheDialByName() throws IOException {
    open(Node.Way.TCP);
    a = pair(left, OptionalInt.empty(), leftFault::complete);
    Address own = Node.bind(a, Rendezvous.Role.BY_HAND, null);
    try (var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      a.connect(Node.route(new Address(listener.getLocalPort(), own.gid(), 5, new byte[0])));
      try (Socket dialled = listener.accept()) {
        dialled.getOutputStream().write(LinkHello.OTHER_VERSION);
        assertThat(await(leftFault)).hasMessageContaining("upgrade both ends");
      }
    }
  }

  private static ProviderQueuePair pair(Node node, OptionalInt qkey, FaultListener faults) {
    return node.pair(qkey, null, QueuePairOptions.defaults(), faults);
  }

  /** Returns memory that belongs to a thread that has ended, so that every access throws. */
  @SuppressWarnings("MustBeClosedChecker") // only its own thread, which has ended, could close it
  private static Node.Memory throwing(Node node, int bytes) {
    return node.register(
        await(
            CompletableFuture.supplyAsync(
                () -> Arena.ofConfined().allocate(bytes, 8), Thread::startVirtualThread)),
        ALL);
  }

  private void assertWorks(Node.Pairs pairs) {
    Node.receive(pairs.b().receives(), 98);
    Node.send(pairs.a(), 99);
    right.expect(98);
    left.expect(99);
  }
}
