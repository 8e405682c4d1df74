package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.VerbsConstants.IBV_WC_GRH;
import static io.rdmaasync.glue.VerbsConstants.IBV_WC_RECV;
import static io.rdmaasync.glue.VerbsConstants.IBV_WC_RECV_RDMA_WITH_IMM;
import static io.rdmaasync.glue.VerbsConstants.IBV_WC_SUCCESS;
import static io.rdmaasync.glue.VerbsConstants.IBV_WC_WITH_IMM;

import io.rdmaasync.glue.DataPath;
import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.Verbs;
import io.rdmaasync.glue.WorkStructs.Wc;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.ProviderCq;
import java.nio.ByteBuffer;
import java.util.Set;

/** A completion queue: an {@code ibv_cq}. */
final class VerbsCq implements ProviderCq {
  private final VerbsProvider provider;
  private final DataPath dataPath;
  private final long handle;
  private final Set<Long> armed;
  private final long entries = Libc.allocate((long) Completions.CAPACITY * Wc.STRUCT.size());

  /**
   * The same entries. Reading them through a segment would take too much code for the JIT to
   * inline.
   */
  private final ByteBuffer view = Memory.view(entries, Completions.CAPACITY * Wc.STRUCT.size());

  VerbsCq(VerbsProvider provider, long handle, Set<Long> armed, FaultListener faults) {
    this.armed = armed;
    this.provider = provider;
    this.handle = handle;
    dataPath = provider.dataPath();
    provider.events().watch(handle, faults);
  }

  long handle() {
    return handle;
  }

  @Override
  public int poll(Completions into) {
    int count = dataPath.pollCq(handle, Completions.CAPACITY, entries);
    if (count < 0) {
      throw Failures.ofDataPath(provider.name(), "ibv_poll_cq", count);
    }
    int entry = 0;
    for (int i = 0; i < count; i++, entry += Wc.STRUCT.size()) {
      int status = view.getInt(entry + Wc.STATUS.offset());
      into.id[i] = view.getLong(entry + Wc.WR_ID.offset());
      into.status[i] = status;
      into.queuePairNumber[i] = view.getInt(entry + Wc.QP_NUM.offset());
      if (status != IBV_WC_SUCCESS) {
        into.vendorError[i] =
            view.getInt(entry + Wc.VENDOR_ERR.offset()); // the other members are undefined
      } else if ((view.getInt(entry + Wc.OPCODE.offset()) & IBV_WC_RECV) != 0) {
        copyReceive(entry, into, i);
      }
    }
    return count;
  }

  private void copyReceive(int entry, Completions into, int i) {
    int flags = view.getInt(entry + Wc.WC_FLAGS.offset());
    into.flags[i] =
        ((flags & IBV_WC_WITH_IMM) != 0 ? Completions.HAS_IMMEDIATE : 0)
            | ((flags & IBV_WC_GRH) != 0 ? Completions.HAS_ROUTING_HEADER : 0)
            | (view.getInt(entry + Wc.OPCODE.offset()) == IBV_WC_RECV_RDMA_WITH_IMM
                ? Completions.IS_WRITE
                : 0);
    into.length[i] = view.getInt(entry + Wc.BYTE_LEN.offset());
    into.immediate[i] = Units.bigEndian(view.getInt(entry + Wc.IMM_DATA.offset()));
    into.sourceQueuePair[i] = view.getInt(entry + Wc.SRC_QP.offset());
    into.sourceLid[i] =
        provider.hasLids() ? view.getChar(entry + Wc.SLID.offset()) : 0; // else undefined
  }

  @Override
  public void arm() {
    // Arming costs a doorbell or a system call, and a quiet queue stays armed.
    int result = armed.contains(handle) ? 0 : dataPath.reqNotifyCq(handle);
    if (result != 0) {
      throw Failures.ofDataPath(provider.name(), "ibv_req_notify_cq", result);
    }
    armed.add(handle);
  }

  @Override
  public void close() {
    armed.remove(handle);
    provider.events().forget(handle);
    Libc.free(entries);
    Failures.release("destroy a completion queue", () -> Verbs.destroyCq(handle));
  }
}
