package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.VerbsConstants.IBV_SEND_INLINE;
import static io.rdmaasync.glue.VerbsConstants.IBV_SEND_SIGNALED;
import static io.rdmaasync.glue.VerbsConstants.IBV_WR_ATOMIC_CMP_AND_SWP;
import static io.rdmaasync.glue.VerbsConstants.IBV_WR_ATOMIC_FETCH_AND_ADD;
import static io.rdmaasync.glue.VerbsConstants.IBV_WR_RDMA_READ;
import static io.rdmaasync.glue.VerbsConstants.IBV_WR_RDMA_WRITE;
import static io.rdmaasync.glue.VerbsConstants.IBV_WR_RDMA_WRITE_WITH_IMM;
import static io.rdmaasync.glue.VerbsConstants.IBV_WR_SEND;
import static io.rdmaasync.glue.VerbsConstants.IBV_WR_SEND_WITH_IMM;

import io.rdmaasync.glue.DataPath;
import io.rdmaasync.glue.WorkStructs.SendWr;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderAddressHandle;
import io.rdmaasync.internal.provider.SendChain;
import java.util.Arrays;

/** A list of {@code ibv_send_wr}. */
final class VerbsSendChain extends NativeChain implements SendChain {
  private static final int[] OPCODES =
      Arrays.stream(Opcode.values()).mapToInt(VerbsSendChain::code).toArray();

  private final String device;
  private final DataPath dataPath;
  private final long queuePair;

  /** A read with no slice makes Soft-iWARP use the slice of the queue entry's previous request. */
  private final boolean readNeedsASlice;

  VerbsSendChain(VerbsProvider provider, long queuePair, int maxSlices) {
    super(SendWr.STRUCT, maxSlices);
    this.queuePair = queuePair;
    device = provider.name();
    dataPath = provider.dataPath();
    readNeedsASlice = provider.device().isSoftIwarp();
  }

  @Override
  @SuppressWarnings("EnumOrdinal") // the table is built from the same enum
  public void add(long id, Opcode opcode, int flags, int immediate) {
    long request = append(id);
    SendWr.OPCODE.setInt(request, OPCODES[opcode.ordinal()]);
    SendWr.SEND_FLAGS.setInt(
        request,
        ((flags & SIGNALED) != 0 ? IBV_SEND_SIGNALED : 0)
            | ((flags & INLINE) != 0 ? IBV_SEND_INLINE : 0));
    SendWr.IMM_DATA.setInt(request, Units.bigEndian(immediate));
    // An atomic's members span the whole union, so this leaves nothing of the slot's last use.
    atomic(0, 0, 0, 0);
    if (readNeedsASlice && opcode == Opcode.READ) {
      placeEmptySlice();
    }
  }

  @Override
  public void remote(long address, int remoteKey) {
    long request = newest();
    SendWr.REMOTE_ADDR.setLong(request, address);
    SendWr.RKEY.setInt(request, remoteKey);
  }

  @Override
  public void atomic(long address, int remoteKey, long addOrExpected, long replacement) {
    long request = newest();
    SendWr.ATOMIC_REMOTE_ADDR.setLong(request, address);
    SendWr.COMPARE_ADD.setLong(request, addOrExpected);
    SendWr.SWAP.setLong(request, replacement);
    SendWr.ATOMIC_RKEY.setInt(request, remoteKey);
  }

  @Override
  public void destination(ProviderAddressHandle handle, int queuePairNumber, int qkey) {
    long request = newest();
    SendWr.AH.setLong(request, ((VerbsQueuePair.AddressHandle) handle).handle());
    SendWr.REMOTE_QPN.setInt(request, queuePairNumber);
    SendWr.REMOTE_QKEY.setInt(request, qkey);
  }

  @Override
  void submit(long first, long refusedOut) {
    int result = dataPath.postSend(queuePair, first, refusedOut);
    if (result != 0) {
      throw Failures.ofDataPath(device, "ibv_post_send", result);
    }
  }

  private static int code(Opcode opcode) {
    return switch (opcode) {
      case SEND -> IBV_WR_SEND;
      case SEND_WITH_IMMEDIATE -> IBV_WR_SEND_WITH_IMM;
      case WRITE -> IBV_WR_RDMA_WRITE;
      case WRITE_WITH_IMMEDIATE -> IBV_WR_RDMA_WRITE_WITH_IMM;
      case READ -> IBV_WR_RDMA_READ;
      case FETCH_AND_ADD -> IBV_WR_ATOMIC_FETCH_AND_ADD;
      case COMPARE_AND_SWAP -> IBV_WR_ATOMIC_CMP_AND_SWP;
    };
  }
}
