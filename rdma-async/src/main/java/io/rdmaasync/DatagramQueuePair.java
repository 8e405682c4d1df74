package io.rdmaasync;

import java.net.InetAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * An Unreliable Datagram queue pair, which talks to any number of peers without connecting. A
 * datagram that finds no receive, or has the wrong qkey, is dropped, and its sender is not told.
 * Order and backlog are as on a {@link QueuePair}.
 */
public interface DatagramQueuePair extends AutoCloseable {
  /** What a receive got, and from whom. */
  interface Datagram extends Received {
    /** Returns the sender, for {@link DatagramQueuePair#createAddressHandle}. */
    Endpoint sender();
  }

  /** The way to one peer's queue pair. Keep it: making one may take a neighbour look-up. */
  interface AddressHandle extends AutoCloseable {
    /** Returns where it leads. */
    Endpoint peer();

    /** Refuses new sends, and releases the handle after those under way. */
    @Override
    void close();
  }

  /**
   * Returns what to give peers. The first call fixes the address: the preferred GID or, on the
   * software device, loopback.
   */
  Endpoint endpoint();

  /** Behaves like {@link #endpoint()} for peers that reach this host at {@code localAddress}. */
  Endpoint endpoint(InetAddress localAddress);

  /**
   * Behaves like {@link #endpoint(InetAddress)}, and prefers a GID of the same kind as this peer's.
   */
  Endpoint endpoint(InetAddress localAddress, Endpoint peer);

  /** Finds the way to a peer's queue pair that has the same qkey as this one. */
  CompletableFuture<AddressHandle> createAddressHandle(Endpoint peer);

  /** Finds the way to a peer's queue pair that has this qkey. */
  CompletableFuture<AddressHandle> createAddressHandle(Endpoint peer, int qkey);

  /** Returns the largest datagram, in bytes. */
  int mtu();

  /**
   * Sends a datagram. The future says only that it has left.
   *
   * @throws IllegalArgumentException if it is larger than {@link #mtu()}
   */
  CompletableFuture<Void> send(LocalMemory datagram, AddressHandle to);

  /** Sends a datagram and 32 bits of immediate data. */
  CompletableFuture<Void> sendWithImmediate(LocalMemory datagram, AddressHandle to, int immediate);

  /**
   * Receives the next datagram. The buffer gets the payload alone, without the 40-byte routing
   * header. A datagram that does not fit is dropped, and fails this call alone as {@code
   * RECEIVE_TOO_SMALL}; {@link #mtu()} bytes always suffice.
   *
   * <p>A call that is cancelled or times out takes nothing, and its buffer is not written
   * afterwards. For that the datagram is copied from a buffer of the library, which registers 4 KiB
   * for each place of {@link QueuePairOptions#receiveDepth()}.
   */
  CompletableFuture<Datagram> recv(LocalMemory buffer);

  /** Returns this queue pair's counters. */
  Counters counters();

  /** Refuses new sends, waits for those under way, and closes. */
  CompletableFuture<Void> shutdown(Duration timeout);

  /** Returns a future that yields why the queue pair ended; see {@link QueuePair#closed()}. */
  CompletableFuture<RdmaException> closed();

  /** Fails pending operations, and closes the queue pair's address handles. */
  @Override
  void close();
}
