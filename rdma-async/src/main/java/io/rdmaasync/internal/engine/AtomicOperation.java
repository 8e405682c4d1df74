package io.rdmaasync.internal.engine;

import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.queue.Operation;
import io.rdmaasync.internal.queue.RingQueue;
import java.lang.foreign.ValueLayout;

/** A fetch-and-add or compare-and-swap, whose old value lands in its slot's {@link SlotBuffers}. */
final class AtomicOperation extends Operation<Long> {
  private final Opcode opcode;
  private final SlotBuffers oldValues;
  private final RemoteMemory target;
  private final long addOrExpected;
  private final long replacement;

  AtomicOperation(
      RingQueue queue,
      SlotBuffers oldValues,
      Opcode opcode,
      RemoteMemory target,
      long addOrExpected,
      long replacement) {
    super(queue, AbstractLocalMemory.EMPTY);
    this.oldValues = oldValues;
    this.opcode = opcode;
    this.target = target;
    this.addOrExpected = addOrExpected;
    this.replacement = replacement;
  }

  @Override
  public String name() {
    return opcode.method();
  }

  @Override
  protected void stage(long id) {
    SendChain chain = queue.sendChain();
    chain.add(id, opcode, SendChain.SIGNALED, 0);
    chain.atomic(target.address(), target.key(), addOrExpected, replacement);
    oldValues.addTo(chain, id);
  }

  @Override
  protected Object result(Completions completions, int index) {
    return oldValues.bytesOf(completions.id[index]).get(ValueLayout.JAVA_LONG, 0);
  }

  @Override
  public long bytes(Completions completions, int index) {
    return Long.BYTES;
  }
}
