package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.DatagramQueuePair;
import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.queue.CompletionBatch;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.WorkQueue;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A receive of a {@link DatagramInbox}, which lands in {@link SlotBuffers}. The device puts a
 * routing header before the payload, which tells who sent it.
 */
final class DatagramReceive extends Receive<DatagramQueuePair.Datagram> {
  static final int HEADER_BYTES = 40;

  /** The largest MTU of any port, so that no peer can send too much. */
  private static final int PAYLOAD_BYTES = 4096;

  static final int SLICES = 2;
  static final int BYTES = HEADER_BYTES + PAYLOAD_BYTES;

  private static final int IPV6_SOURCE = 8;
  private static final int IPV4_HEADER = 20;
  private static final int IPV4_SOURCE = IPV4_HEADER + 12;

  private final SlotBuffers buffers;
  private final DatagramInbox inbox;
  private long id;

  DatagramReceive(WorkQueue queue, SlotBuffers buffers, DatagramInbox inbox) {
    super(queue, AbstractLocalMemory.EMPTY, null);
    this.buffers = buffers;
    this.inbox = inbox;
  }

  @Override
  protected void stage(long id) {
    ReceiveChain chain = queue.receiveChain();
    chain.add(id);
    buffers.addTo(chain, id, 0, HEADER_BYTES);
    buffers.addTo(chain, id, HEADER_BYTES, PAYLOAD_BYTES);
  }

  @Override
  protected Object result(Completions completions, int index) {
    id = completions.id[index];
    MemorySegment header = buffers.bytesOf(id).asSlice(0, HEADER_BYTES);
    Gid gid =
        (completions.flags[index] & Completions.HAS_ROUTING_HEADER) == 0
            ? Gid.ZERO
            : sourceOf(header.toArray(ValueLayout.JAVA_BYTE));
    return new DatagramArrival(
        completions,
        index,
        Endpoint.of(completions.sourceLid[index], gid, completions.sourceQueuePair[index], 0));
  }

  /** The slot is not used again before this returns. */
  @Override
  public void report(@Nullable Object outcome, CompletionBatch batch) {
    if (outcome instanceof DatagramArrival datagram) {
      inbox.arrived(datagram, buffers.bytesOf(id).asSlice(HEADER_BYTES, datagram.length()), batch);
    } else {
      inbox.failed((RdmaException) requireNonNull(outcome), batch);
    }
  }

  /** The queue refused it, perhaps within the call. */
  @Override
  public void finish(@Nullable Object outcome) {
    var error = (RdmaException) requireNonNull(outcome);
    Finisher.inBackground(finisher -> inbox.failed(error, finisher));
  }

  @Override
  public long bytes(Completions completions, int index) {
    return super.bytes(completions, index) - HEADER_BYTES;
  }

  /** Reads the source from an IPv6 header, or from 20 undefined bytes and an IPv4 header. */
  static Gid sourceOf(byte[] header) {
    if (!isIpv4(header)) {
      return Gid.fromBytes(Arrays.copyOfRange(header, IPV6_SOURCE, IPV6_SOURCE + 16));
    }
    return Gid.fromBytes(
        ByteBuffer.allocate(16).putShort(10, (short) -1).put(12, header, IPV4_SOURCE, 4).array());
  }

  /**
   * The undefined bytes may look like IPv6, and an IPv6 address like IPv4: the checksum decides.
   */
  private static boolean isIpv4(byte[] header) {
    if ((header[0] & 0xf0) != 0x60) {
      return true;
    }
    var words = ByteBuffer.wrap(header);
    int sum = 0;
    for (int offset = IPV4_HEADER; offset < HEADER_BYTES; offset += 2) {
      sum += words.getChar(offset);
    }
    return header[IPV4_HEADER] == 0x45 && sum % 0xffff == 0;
  }

  private static final class DatagramArrival extends Arrival implements DatagramQueuePair.Datagram {
    private final Endpoint sender;

    DatagramArrival(Completions completions, int index, Endpoint sender) {
      super(completions, index, HEADER_BYTES);
      this.sender = sender;
    }

    @Override
    public Endpoint sender() {
      return sender;
    }
  }
}
