package io.rdmaasync.internal.engine;

import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.queue.Operation;
import io.rdmaasync.internal.queue.RingQueue;
import org.jspecify.annotations.Nullable;

/**
 * The read with which a shutdown ends where a completion does not mean delivery. Its reply shows
 * that the peer has all that went before.
 */
final class ProofOfDelivery extends Operation<Void> {
  private final RingQueue sends;
  private final AbstractLocalMemory target;
  private final RemoteMemory source;

  /** The read takes no hold on its memory, so the target must last as long as the queue pair. */
  ProofOfDelivery(QueuePairCore core, AbstractLocalMemory target, RemoteMemory source) {
    super(core.sends, AbstractLocalMemory.EMPTY);
    this.sends = core.sends;
    this.target = target;
    this.source = source;
  }

  @Override
  public String name() {
    return "shutdown";
  }

  @Override
  protected void stage(long id) {
    SendChain chain = queue.sendChain();
    chain.add(id, Opcode.READ, SendChain.SIGNALED, 0);
    chain.remote(source.address(), source.key());
    target.addTo(chain);
  }

  /** Takes the read out of the counters again, since the user did not post it. */
  @Override
  protected @Nullable Object result(Completions completions, int index) {
    sends.count(-1, 0);
    return null;
  }
}
