package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.CmConstants.RDMA_OPTION_ID;
import static io.rdmaasync.glue.CmConstants.RDMA_OPTION_ID_TOS;

import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.glue.CmStructs.CmEvent;
import io.rdmaasync.glue.CmStructs.CmId;
import io.rdmaasync.glue.CmStructs.ConnParam;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.RdmaCm;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.glue.VerbsStructs.Context;
import io.rdmaasync.glue.VerbsStructs.IbvDevice;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;

/**
 * An {@code rdma_cm_id}, which is to rdma_cm what a socket is to TCP. A lock ensures that no call
 * on it runs during or after its destruction.
 */
abstract class CmEndpoint {
  /**
   * A copy of an {@code rdma_cm_event}, which has been acknowledged.
   *
   * @param id for a connection request, the new id
   * @param responderResources the reads that the peer would have this side serve at once
   * @param initiatorDepth the reads that the peer lets this side start at once
   */
  @SuppressWarnings("ArrayRecordComponent") // never compared, and never changed
  record Event(
      int type, int status, long id, byte[] data, int responderResources, int initiatorDepth) {
    static Event copyOf(long event) {
      long parameters = CmEvent.CONN.at(event);
      long data = ConnParam.PRIVATE_DATA.getLong(parameters);
      return new Event(
          CmEvent.EVENT.getInt(event),
          CmEvent.STATUS.getInt(event),
          CmEvent.ID.getLong(event),
          Memory.read(data, data == 0 ? 0 : ConnParam.PRIVATE_DATA_LEN.getInt(parameters)),
          ConnParam.RESPONDER_RESOURCES.getInt(parameters),
          ConnParam.INITIATOR_DEPTH.getInt(parameters));
    }
  }

  /** Native calls on the id. */
  interface Call<T> {
    T run(Scratch scratch) throws ErrnoException;
  }

  /** Native calls on the id that yield nothing. */
  interface Action {
    void run(Scratch scratch) throws ErrnoException;
  }

  private static final Executor DESTROYERS = LibraryThreads.pool("rdma-cm-release-", 8);

  final VerbsConnectionManager manager;
  final long id;

  private final ReentrantLock lock = new ReentrantLock();
  private final AtomicBoolean closing = new AtomicBoolean();
  private final AtomicBoolean destroying = new AtomicBoolean();
  private final CompletableFuture<Boolean> destroyed = new CompletableFuture<>();

  CmEndpoint(VerbsConnectionManager manager, long id) {
    this.manager = manager;
    this.id = id;
  }

  /**
   * Handles an event, on the manager's thread. That thread serves all ids, so it must not wait for
   * a slow call on this one.
   */
  abstract void onEvent(Event event);

  /** Runs just before the id is destroyed, and may block. */
  void beforeDestroy() {}

  final <T> T call(Call<T> call) throws ErrnoException {
    lock.lock();
    try (var scratch = new Scratch()) {
      if (closing.get()) {
        throw new RdmaException(Kind.CLOSED, "the rdma_cm connection was closed");
      }
      return call.run(scratch);
    } finally {
      lock.unlock();
    }
  }

  final void act(Action action) throws ErrnoException {
    call(
        scratch -> {
          action.run(scratch);
          return true;
        });
  }

  final void setOption(Scratch scratch, int option, byte[] value) throws ErrnoException {
    RdmaCm.setOption(id, RDMA_OPTION_ID, option, scratch.copyOf(value), value.length);
  }

  /** A listener passes its traffic class on to its connections. */
  final void setTrafficClass(Scratch scratch, QueuePairOptions options) throws ErrnoException {
    if (options.trafficClass() != 0) {
      setOption(scratch, RDMA_OPTION_ID_TOS, new byte[] {(byte) options.trafficClass()});
    }
  }

  /** Returns the port that the kernel has bound the id to, if that is not the manager's. */
  final Optional<String> otherPort() {
    long context = CmId.VERBS.getLong(id);
    if (context == 0) {
      return Optional.empty();
    }
    String port =
        IbvDevice.NAME.getString(Context.DEVICE.getLong(context))
            + " port "
            + CmId.PORT_NUM.getInt(id);
    return port.equals(manager.toString()) ? Optional.empty() : Optional.of(port);
  }

  /** Destroys the id in the background, since the kernel may first wait for the peer. */
  final CompletableFuture<?> destroy() {
    // Made first, so that a full heap cannot leave the id marked as closing and never destroyed.
    Runnable destruction = this::destroyOnce;
    if (closing.compareAndSet(false, true)) {
      DESTROYERS.execute(destruction);
    }
    return destroyed;
  }

  /** The pool runs this again if it runs out of heap. */
  private void destroyOnce() {
    if (destroying.getAndSet(true)) {
      return;
    }
    lock.lock();
    try {
      beforeDestroy();
      manager.forget(this);
      Failures.release("destroy an rdma_cm id", () -> RdmaCm.destroyId(id));
    } finally {
      lock.unlock();
      manager.removeUser();
      destroyed.complete(true);
    }
  }
}
