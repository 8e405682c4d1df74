package io.rdmaasync.internal.verbs;

import io.rdmaasync.glue.DataPath;
import io.rdmaasync.glue.WorkStructs.RecvWr;
import io.rdmaasync.internal.provider.ReceiveChain;

/** A list of {@code ibv_recv_wr}, for a queue pair or a shared receive queue. */
final class VerbsReceiveChain extends NativeChain implements ReceiveChain {
  private final String device;
  private final DataPath dataPath;
  private final long queue;
  private final boolean shared;

  /** Soft-iWARP refuses a receive without slices, and some cards mishandle one. */
  private final boolean needsASlice;

  VerbsReceiveChain(VerbsProvider provider, long queue, boolean shared, int maxSlices) {
    super(RecvWr.STRUCT, maxSlices);
    this.queue = queue;
    this.shared = shared;
    device = provider.name();
    dataPath = provider.dataPath();
    needsASlice =
        provider.device().isSoftIwarp() || provider.device().vendor().receiveNeedsASlice(shared);
  }

  @Override
  public void add(long id) {
    append(id);
  }

  @Override
  boolean needsASlice() {
    return needsASlice;
  }

  @Override
  void submit(long first, long refusedOut) {
    int result =
        shared
            ? dataPath.postSrqRecv(queue, first, refusedOut)
            : dataPath.postRecv(queue, first, refusedOut);
    if (result != 0) {
      throw Failures.ofDataPath(device, shared ? "ibv_post_srq_recv" : "ibv_post_recv", result);
    }
  }
}
