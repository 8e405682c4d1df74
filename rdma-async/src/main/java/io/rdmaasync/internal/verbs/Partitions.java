package io.rdmaasync.internal.verbs;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.glue.Verbs;
import io.rdmaasync.glue.VerbsStructs.PortAttr;
import io.rdmaasync.internal.provider.Address;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The partitions that an InfiniBand port is in, in the order of its table. A partition is like a
 * VLAN. Its 16-bit key has the top bit set for a full member, and two ports can talk only if they
 * use the same partition and at least one is a full member.
 */
record Partitions(List<Member> members) {
  /** An Ethernet port has no partitions to choose from. Its one key is at index 0. */
  static final Partitions NONE = new Partitions(List.of());

  private static final int FULL = 0x8000;

  /** A filled entry of the table. */
  record Member(int index, int key) {
    int partition() {
      return key & ~FULL;
    }

    boolean isFull() {
      return (key & FULL) != 0;
    }

    @Override
    public String toString() {
      return "0x%04x".formatted(key) + (isFull() ? "" : " (limited member)");
    }
  }

  /** Reads a port's table. Of two entries for one partition, the full member counts. */
  static Partitions read(DeviceContext device, int port) {
    Map<Integer, Member> byPartition = new LinkedHashMap<>();
    int length = device.portAttribute(port, PortAttr.PKEY_TBL_LEN);
    try (var scratch = new Scratch()) {
      long out = scratch.allocate(Character.BYTES);
      for (int index = 0; index < length; index++) {
        Verbs.queryPkey(device.handle(), port, index, out);
        var member =
            new Member(index, ByteBuffer.wrap(Memory.read(out, Character.BYTES)).getChar());
        byPartition.merge(
            member.partition(), member, (first, next) -> first.isFull() ? first : next);
      }
    } catch (ErrnoException e) {
      throw Failures.of("read the partition keys of " + device.name(), e);
    }
    byPartition.remove(0); // an empty entry
    return new Partitions(List.copyOf(byPartition.values()));
  }

  /**
   * Returns just the partition with this key if one is given, or throws if the port is not in it.
   */
  Partitions only(OptionalInt key, String port) {
    if (key.isEmpty()) {
      return this;
    }
    return find(key.getAsInt() & ~FULL)
        .map(member -> new Partitions(List.of(member)))
        .orElseThrow(
            () ->
                new RdmaException(
                    Kind.UNAVAILABLE,
                    "%s is not in partition 0x%04x, but in %s; choose one of those, or have the subnet manager add the port"
                        .formatted(port, key.getAsInt(), this)));
  }

  /**
   * Returns the partition to use if the peer's are not known: the first with full membership, or
   * else the first.
   */
  Optional<Member> preferred() {
    return members.stream()
        .filter(Member::isFull)
        .findFirst()
        .or(() -> members.stream().findFirst());
  }

  /** Returns the keys for the handshake to carry, two big-endian bytes each, as many as fit. */
  byte[] toTicket() {
    int count = Math.min(members.size(), Address.MAX_TICKET_BYTES / Character.BYTES);
    var ticket = ByteBuffer.allocate(count * Character.BYTES);
    members.subList(0, count).forEach(member -> ticket.putChar((char) member.key));
    return ticket.array();
  }

  /** Reads a ticket. The index of each member is its place there. */
  private static Partitions fromTicket(byte[] ticket) {
    CharBuffer keys = ByteBuffer.wrap(ticket).asCharBuffer();
    return new Partitions(
        IntStream.range(0, keys.length()).mapToObj(i -> new Member(i, keys.get(i))).toList());
  }

  /**
   * Returns the partition to use with a peer. Of those in which the two can talk, it is the one
   * with the lowest sum of places in the two tickets, so both ends choose the same.
   */
  Member sharedWith(byte[] peersTicket) {
    Partitions peers = fromTicket(peersTicket);
    record Match(int partition, int places) {}
    return fromTicket(toTicket()).members.stream()
        .flatMap(
            own ->
                peers.find(own.partition()).stream()
                    .filter(theirs -> own.isFull() || theirs.isFull())
                    .map(theirs -> new Match(own.partition(), own.index + theirs.index)))
        .min(Comparator.comparingInt(Match::places).thenComparingInt(Match::partition))
        .flatMap(match -> find(match.partition))
        .orElseThrow(
            () ->
                new RdmaException(
                    Kind.REJECTED,
                    "the two ends share no InfiniBand partition in which one is a full member: one has %s, and the other %s. Check QueuePairOptions.withPartitionKey, and the subnet manager's partitions"
                        .formatted(this, peers)));
  }

  private Optional<Member> find(int partition) {
    return members.stream().filter(member -> member.partition() == partition).findFirst();
  }

  @Override
  public String toString() {
    return members.isEmpty()
        ? "none"
        : members.stream().map(Member::toString).collect(Collectors.joining(", "));
  }
}
