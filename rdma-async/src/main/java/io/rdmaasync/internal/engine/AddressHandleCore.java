package io.rdmaasync.internal.engine;

import io.rdmaasync.DatagramQueuePair;
import io.rdmaasync.Endpoint;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.memory.Hold;
import io.rdmaasync.internal.memory.HoldCount;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderAddressHandle;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.queue.Operation;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.StackRoom;
import java.util.List;

/** An address handle, which lasts until the last datagram that names it has left. */
final class AddressHandleCore extends Resource {
  private final QueuePairCore core;
  private final Endpoint peer;
  private final int qkey;
  private final ProviderAddressHandle provider;
  private final HoldCount holds = new HoldCount();

  private AddressHandleCore(QueuePairCore core, Endpoint peer, int qkey) {
    super("address handle to " + peer);
    this.core = core;
    this.peer = peer;
    this.qkey = qkey;
    this.provider = core.provider.createAddressHandle(Address.of(peer));
    // Keeps the address handle until it is closed and its last datagram has left.
    pin();
  }

  static DatagramQueuePair.AddressHandle create(QueuePairCore core, Endpoint peer, int qkey) {
    return core.use(
        () -> {
          var destination = new AddressHandleCore(core, peer, qkey);
          // A child of the domain: it outlives the queue pair, whose end releases the holds on it.
          destination.attachTo(List.of(core.domain));
          core.closeAfterwards(destination);
          return new UsersHandle(destination);
        });
  }

  static AddressHandleCore of(DatagramQueuePair.AddressHandle handle, QueuePairCore core) {
    AddressHandleCore destination = Handle.unwrap(handle, UsersHandle.class).resource;
    if (!destination.core.equals(core)) {
      throw new IllegalArgumentException("the address handle was made by another queue pair");
    }
    return destination;
  }

  /** Returns a send to here, not yet submitted. */
  Operation<Void> datagram(Opcode opcode, AbstractLocalMemory payload, int immediate) {
    return new Operation<>(
        core.sends, AbstractLocalMemory.holding(Hold.both(holds, payload.hold), payload.length)) {
      @Override
      public String name() {
        return opcode.method();
      }

      @Override
      protected void stage(long id) {
        core.sendChain.add(id, opcode, SendChain.SIGNALED | core.flags(opcode, payload), immediate);
        core.sendChain.destination(provider, peer.queuePairNumber(), qkey);
        payload.addTo(core.sendChain);
      }
    };
  }

  @Override
  protected void onClose(RdmaException cause) {
    holds.close();
    LibraryThreads.whenDone(holds.idle(), (_, _) -> unpin());
  }

  @Override
  protected void release() {
    provider.close();
  }

  private static final class UsersHandle extends Handle<AddressHandleCore>
      implements DatagramQueuePair.AddressHandle {
    UsersHandle(AddressHandleCore destination) {
      super(destination);
    }

    @Override
    public Endpoint peer() {
      return resource.peer;
    }

    @Override
    public void close() {
      StackRoom.forCall();
      watch.closing(resource::beginClose);
    }
  }
}
