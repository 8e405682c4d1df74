package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderAddressHandle;
import io.rdmaasync.internal.provider.Status;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A work request of either side. It is also a node of its {@link SoftWorkQueue}, which reuses it.
 */
final class WorkRequest {
  @Nullable WorkRequest next;

  long id;
  Opcode opcode = Opcode.SEND;
  boolean signaled;
  int immediate;

  /** The total length of the slices. */
  long length;

  long remoteAddress;

  /** The key of the remote memory or, for a datagram, the qkey. */
  int remoteKey;

  long operand;
  long replacement;

  @Nullable ProviderAddressHandle destination;
  int destinationPair;

  int slices;

  /**
   * Each slice takes two words. The first is its address, and the second holds its key and length.
   */
  private long[] words = new long[2];

  void reset(long id) {
    this.id = id;
    length = 0;
    slices = 0;
  }

  void addSlice(long address, int bytes, int key) {
    if (2 * slices == words.length) {
      words = Arrays.copyOf(words, 2 * words.length);
    }
    words[2 * slices] = address;
    words[2 * slices + 1] = (long) key << 32 | Integer.toUnsignedLong(bytes);
    slices++;
    length += Integer.toUnsignedLong(bytes);
  }

  long sliceAddress(int slice) {
    return words[2 * slice];
  }

  long sliceLength(int slice) {
    return words[2 * slice + 1] & 0xffffffffL;
  }

  int sliceKey(int slice) {
    return (int) (words[2 * slice + 1] >>> 32);
  }

  /** Becomes a copy of a receive. */
  void copyReceive(WorkRequest receive) {
    reset(receive.id);
    for (int i = 0; i < receive.slices; i++) {
      addSlice(receive.sliceAddress(i), (int) receive.sliceLength(i), receive.sliceKey(i));
    }
  }

  /** Returns whether an operation uses up one of the peer's receives. */
  static boolean takesReceive(Opcode opcode) {
    return opcode.isSend() || opcode.hasImmediate();
  }

  /** Returns how this send fails when its local memory cannot be used, as on Soft-RoCE. */
  int localFault() {
    if (length > SoftProvider.MAX_MESSAGE_BYTES) {
      return Status.LOCAL_LENGTH;
    }
    return opcode.fills() ? Status.LOCAL_PROTECTION : Status.LOCAL_OPERATION;
  }
}
