package io.rdmaasync.internal.engine;

import io.rdmaasync.DatagramQueuePair;
import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.ReceiveChain;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * A datagram's receive. The device puts a routing header before the data. That goes to {@link
 * SlotBuffers}, and tells who sent it.
 */
final class DatagramReceive extends Receive<DatagramQueuePair.Datagram> {
  static final int HEADER_BYTES = 40;

  private static final int IPV6_SOURCE = 8;
  private static final int IPV4_HEADER = 20;
  private static final int IPV4_SOURCE = IPV4_HEADER + 12;

  private final SlotBuffers headers;

  DatagramReceive(QueuePairCore core, AbstractLocalMemory memory, SlotBuffers headers) {
    super(core.receives, memory, core);
    this.headers = headers;
  }

  @Override
  protected void stage(long id) {
    ReceiveChain chain = queue.receiveChain();
    chain.add(id);
    headers.addTo(chain, id);
    memory.addTo(chain);
  }

  @Override
  protected Object result(Completions completions, int index) {
    Gid gid =
        (completions.flags[index] & Completions.HAS_ROUTING_HEADER) == 0
            ? Gid.ZERO
            : sourceOf(headers.bytesOf(completions.id[index]).toArray(ValueLayout.JAVA_BYTE));
    return noteArrival(
        new DatagramArrival(
            completions,
            index,
            Endpoint.of(completions.sourceLid[index], gid, completions.sourceQueuePair[index], 0)));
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
