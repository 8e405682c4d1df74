package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.VerbsConstants.IBV_WC_GRH;
import static io.rdmaasync.glue.VerbsConstants.IBV_WC_RECV;
import static io.rdmaasync.glue.VerbsConstants.IBV_WC_RECV_RDMA_WITH_IMM;
import static io.rdmaasync.glue.VerbsConstants.IBV_WC_SUCCESS;
import static io.rdmaasync.glue.VerbsConstants.IBV_WC_WITH_IMM;

import io.rdmaasync.glue.DataPath;
import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.Verbs;
import io.rdmaasync.glue.WorkStructs.Wc;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.ProviderCq;
import java.util.Set;

/** A completion queue: an {@code ibv_cq}. */
final class VerbsCq implements ProviderCq {
  private final VerbsProvider provider;
  private final DataPath dataPath;
  private final long handle;
  private final Set<Long> armed;
  private final long entries = Libc.allocate((long) Completions.CAPACITY * Wc.STRUCT.size());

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
    long entry = entries;
    for (int i = 0; i < count; i++, entry += Wc.STRUCT.size()) {
      int status = Wc.STATUS.getInt(entry);
      into.id[i] = Wc.WR_ID.getLong(entry);
      into.status[i] = status;
      into.queuePairNumber[i] = Wc.QP_NUM.getInt(entry);
      if (status != IBV_WC_SUCCESS) {
        into.vendorError[i] = Wc.VENDOR_ERR.getInt(entry); // the other members are undefined
      } else if ((Wc.OPCODE.getInt(entry) & IBV_WC_RECV) != 0) {
        copyReceive(entry, into, i);
      }
    }
    return count;
  }

  private void copyReceive(long entry, Completions into, int i) {
    int flags = Wc.WC_FLAGS.getInt(entry);
    into.flags[i] =
        ((flags & IBV_WC_WITH_IMM) != 0 ? Completions.HAS_IMMEDIATE : 0)
            | ((flags & IBV_WC_GRH) != 0 ? Completions.HAS_ROUTING_HEADER : 0)
            | (Wc.OPCODE.getInt(entry) == IBV_WC_RECV_RDMA_WITH_IMM ? Completions.IS_WRITE : 0);
    into.length[i] = Wc.BYTE_LEN.getInt(entry);
    into.immediate[i] = Units.bigEndian(Wc.IMM_DATA.getInt(entry));
    into.sourceQueuePair[i] = Wc.SRC_QP.getInt(entry);
    into.sourceLid[i] = provider.hasLids() ? Wc.SLID.getInt(entry) : 0; // else undefined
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
