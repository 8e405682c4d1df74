package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.bytesOf;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Bytes.word;
import static io.rdmaasync.conformance.Refusals.refuses;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Access;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.Received;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.conformance.Fabric.Pair;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;

/**
 * Runs steps on a connection and on two arrays and two queues, and compares. Steps are not awaited
 * one by one: they overlap wherever RDMA defines the outcome.
 */
final class Model implements AutoCloseable {
  static final int BYTES = 32 << 10;
  static final int LONGEST = 9000;

  enum Action {
    RECV,
    SEND,
    SEND_WITH_IMMEDIATE,
    WRITE,
    GATHERED_WRITE,
    BATCHED_WRITES,
    WRITE_WITH_IMMEDIATE,
    READ,
    FETCH_AND_ADD,
    SWAP_THAT_MATCHES,
    SWAP_THAT_DIFFERS,
    SETTLE
  }

  record Step(Action action, int side, int local, int remote, int length, long value) {}

  private record Posted(MemorySlice buffer, CompletableFuture<Received> future) {}

  /** One side: constant bytes to send, memory that the peer works on, and the model of both. */
  private static final class End {
    final QueuePair qp;
    final byte[] constant;
    final MemoryRegion source;
    final MemoryRegion exported;
    final MemoryRegion buffers;
    final byte[] memory;
    final Queue<Posted> receives = new ArrayDeque<>();

    /** The peer's bytes that unfinished reads and atomics cover; a later write may overtake. */
    final BitSet reading = new BitSet();

    private long buffersTaken;

    End(QueuePair qp, int seed, int steps) {
      this.qp = qp;
      constant = pattern(seed, BYTES);
      source = regionOf(qp.domain(), constant);
      memory = pattern(seed + 1, BYTES);
      exported = regionOf(qp.domain(), memory, Access.values());
      buffers = Bytes.readTarget(qp.domain(), (long) steps * LONGEST);
    }

    MemorySlice takeBuffer() {
      return buffers.slice(LONGEST * buffersTaken++, LONGEST);
    }
  }

  private final Fabric fabric;
  private final Pair pair;
  private final List<End> ends;
  private final List<Runnable> checks = new ArrayList<>();

  Model(Fabric fabric, Pair pair, int steps) {
    this.fabric = fabric;
    this.pair = pair;
    ends = List.of(new End(pair.client(), 10, steps), new End(pair.server(), 20, steps));
    pair.flush();
  }

  void run(Step step) {
    End from = ends.get(step.side());
    End to = ends.get(1 - step.side());
    switch (step.action()) {
      case RECV -> post(from);
      case SEND, SEND_WITH_IMMEDIATE -> send(step, from, to);
      case WRITE, GATHERED_WRITE, BATCHED_WRITES, WRITE_WITH_IMMEDIATE -> write(step, from, to);
      case READ -> read(step, from, to);
      case FETCH_AND_ADD, SWAP_THAT_MATCHES, SWAP_THAT_DIFFERS -> atomic(step, from, to);
      case SETTLE -> settle();
    }
  }

  /** Awaits and checks every result, and both memories. */
  void settle() {
    checks.forEach(Runnable::run);
    checks.clear();
    if (!fabric.supports(Feature.COMPLETION_MEANS_DELIVERY)) {
      pair.flush();
      pair.reversed().flush();
    }
    for (End end : ends) {
      end.reading.clear();
      assertHolds(end.exported, end.memory);
      assertHolds(end.source, end.constant);
      assertThat(end.receives).noneMatch(posted -> posted.future().isDone());
    }
  }

  private void post(End end) {
    var buffer = end.takeBuffer();
    end.receives.add(new Posted(buffer, end.qp.recv(buffer)));
  }

  private Posted nextReceive(End end) {
    if (end.receives.isEmpty()) {
      post(end);
    }
    return end.receives.remove();
  }

  private void send(Step step, End from, End to) {
    var message = from.source.slice(step.local(), step.length());
    OptionalInt immediate = immediateOf(step, Action.SEND_WITH_IMMEDIATE);
    Posted receive = nextReceive(to);
    expectSuccess(
        immediate.isPresent()
            ? from.qp.sendWithImmediate(message, immediate.getAsInt())
            : from.qp.send(message));
    expect(receive, step, immediate, false, bytesOf(message));
  }

  private void write(Step step, End from, End to) {
    int length = step.length();
    beforeChanging(from, step.remote(), length);
    var whole = from.source.slice(step.local(), length);
    var head = whole.slice(0, length / 3);
    var tail = whole.slice(length / 3, length - length / 3);
    RemoteMemory target = to.exported.slice(step.remote(), length).remote();
    OptionalInt immediate = immediateOf(step, Action.WRITE_WITH_IMMEDIATE);
    if (immediate.isPresent()) {
      expect(nextReceive(to), step, immediate, true, new byte[0]);
      expectSuccess(from.qp.writeWithImmediate(whole, target, immediate.getAsInt()));
    } else if (step.action() == Action.GATHERED_WRITE
        && from.qp.domain().device().info().limits().slices() > 1) {
      expectSuccess(from.qp.write(LocalMemory.of(head, tail), target));
    } else if (step.action() == Action.BATCHED_WRITES
        && from.qp.connection().options().sendDepth() > 1) {
      RemoteMemory rest = target.slice(head.length(), tail.length());
      expectSuccess(from.qp.batch().write(tail, rest).write(head, target).submit());
    } else {
      expectSuccess(from.qp.write(whole, target));
    }
    System.arraycopy(from.constant, step.local(), to.memory, step.remote(), length);
  }

  private void read(Step step, End from, End to) {
    var target = from.takeBuffer().slice(0, step.length());
    byte[] expected = Arrays.copyOfRange(to.memory, step.remote(), step.remote() + step.length());
    from.reading.set(step.remote(), step.remote() + step.length());
    expectSuccess(from.qp.read(target, to.exported.slice(step.remote(), step.length()).remote()));
    checks.add(() -> assertHolds(target, expected));
  }

  private void atomic(Step step, End from, End to) {
    int offset = step.remote() & -8;
    RemoteMemory word = to.exported.slice(offset, 8).remote();
    if (refuses(fabric, Feature.ATOMICS, () -> from.qp.fetchAndAdd(word, 1))) {
      return;
    }
    beforeChanging(from, offset, 8);
    from.reading.set(offset, offset + 8);
    var memory = MemorySegment.ofArray(to.memory);
    long old = memory.get(ValueLayout.JAVA_LONG_UNALIGNED, offset);
    CompletableFuture<Long> future;
    if (step.action() == Action.FETCH_AND_ADD) {
      future = from.qp.fetchAndAdd(word, step.value());
      memory.set(ValueLayout.JAVA_LONG_UNALIGNED, offset, old + step.value());
    } else if (step.action() == Action.SWAP_THAT_MATCHES) {
      future = from.qp.compareAndSwap(word, old, step.value());
      memory.set(ValueLayout.JAVA_LONG_UNALIGNED, offset, step.value());
    } else {
      future = from.qp.compareAndSwap(word, old ^ 1L << step.length(), step.value());
    }
    checks.add(() -> assertThat(await(future)).as("%s", step).isEqualTo(old));
  }

  private void beforeChanging(End from, int offset, int length) {
    if (!from.reading.get(offset, offset + length).isEmpty()) {
      settle();
    }
  }

  private OptionalInt immediateOf(Step step, Action action) {
    return step.action() == action && fabric.supports(Feature.IMMEDIATE_DATA)
        ? OptionalInt.of((int) step.value())
        : OptionalInt.empty();
  }

  private void expectSuccess(CompletableFuture<Void> future) {
    checks.add(() -> await(future));
  }

  private void expect(
      Posted receive, Step step, OptionalInt immediate, boolean isWrite, byte[] contents) {
    checks.add(
        () -> {
          Received received = await(receive.future());
          assertThat(received.length()).as("%s", step).isEqualTo(step.length());
          assertThat(received.immediate()).as("%s", step).isEqualTo(immediate);
          assertThat(received.isWrite()).as("%s", step).isEqualTo(isWrite);
          assertHolds(receive.buffer(), Arrays.copyOf(contents, LONGEST));
        });
  }

  @Override
  public void close() {
    ends.forEach(
        end -> List.of(end.source, end.exported, end.buffers).forEach(MemoryRegion::close));
  }
}
