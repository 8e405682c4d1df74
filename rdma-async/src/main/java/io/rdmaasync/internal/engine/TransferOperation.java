package io.rdmaasync.internal.engine;

import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.queue.Operation;
import org.jspecify.annotations.Nullable;

/** A send, write or read on a reliable queue pair. */
class TransferOperation extends Operation<Void> {
  private final Opcode opcode;
  private final @Nullable RemoteMemory remote;
  private final int immediate;
  private final boolean inline;

  TransferOperation(
      QueuePairCore core,
      Opcode opcode,
      AbstractLocalMemory memory,
      @Nullable RemoteMemory remote,
      int immediate) {
    super(core.sends, memory);
    this.opcode = opcode;
    this.remote = remote;
    this.immediate = immediate;
    this.inline = core.flags(opcode, memory) == SendChain.INLINE;
  }

  @Override
  public String name() {
    return opcode.method();
  }

  @Override
  protected boolean isSend() {
    return opcode == Opcode.SEND;
  }

  @Override
  protected void stage(long id) {
    SendChain chain = queue.sendChain();
    chain.add(id, opcode, SendChain.SIGNALED | (inline ? SendChain.INLINE : 0), immediate);
    if (remote != null) {
      chain.remote(remote.address(), remote.key());
    }
    memory.addTo(chain);
  }
}
