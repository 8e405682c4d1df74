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

  private boolean unionWasFilled;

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
    append(id);
    setInt(SendWr.OPCODE, OPCODES[opcode.ordinal()]);
    setInt(
        SendWr.SEND_FLAGS,
        ((flags & SIGNALED) != 0 ? IBV_SEND_SIGNALED : 0)
            | ((flags & INLINE) != 0 ? IBV_SEND_INLINE : 0));
    setInt(SendWr.IMM_DATA, Units.bigEndian(immediate));
    // An atomic's members span the whole union, so this leaves nothing of the slot's last use.
    // Until there has been one, a write or read overwrites all that was ever set.
    if (unionWasFilled || opcode.isSend()) {
      fillUnion(0, 0, 0, 0);
    }
  }

  @Override
  boolean needsASlice() {
    return readNeedsASlice && getInt(SendWr.OPCODE) == IBV_WR_RDMA_READ;
  }

  @Override
  public void remote(long address, int remoteKey) {

    setLong(SendWr.REMOTE_ADDR, address);
    setInt(SendWr.RKEY, remoteKey);
  }

  @Override
  public void atomic(long address, int remoteKey, long addOrExpected, long replacement) {
    unionWasFilled = true;
    fillUnion(address, remoteKey, addOrExpected, replacement);
  }

  private void fillUnion(long address, int remoteKey, long addOrExpected, long replacement) {

    setLong(SendWr.ATOMIC_REMOTE_ADDR, address);
    setLong(SendWr.COMPARE_ADD, addOrExpected);
    setLong(SendWr.SWAP, replacement);
    setInt(SendWr.ATOMIC_RKEY, remoteKey);
  }

  @Override
  public void destination(ProviderAddressHandle handle, int queuePairNumber, int qkey) {

    setLong(SendWr.AH, ((VerbsQueuePair.AddressHandle) handle).handle());
    setInt(SendWr.REMOTE_QPN, queuePairNumber);
    setInt(SendWr.REMOTE_QKEY, qkey);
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
