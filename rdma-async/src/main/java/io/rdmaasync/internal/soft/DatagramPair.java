package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.Gid;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.ProviderAddressHandle;
import io.rdmaasync.internal.provider.QueuePairSpec;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Route;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.runtime.Recovery;
import io.rdmaasync.internal.runtime.Shortage;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectionKey;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A datagram (UD) queue pair, with a UDP socket of its own. The posting thread sends each datagram,
 * or delivers it directly if the receiver is in this process. The monitor guards the queues, and is
 * held for one datagram at a time.
 */
final class DatagramPair extends SoftPair implements SocketDriver.Client {
  /**
   * The header holds six integers: magic and version, flags, target queue pair, source queue pair,
   * qkey and immediate.
   */
  static final int HEADER_BYTES = 24;

  private static final Logger LOG = LoggerFactory.getLogger(DatagramPair.class);
  private static final Recovery NO_STAGING =
      new Recovery(LOG, "The software device leaves datagrams in their socket");
  private static final Recovery DATAGRAM_LOST =
      new Recovery(LOG, "The software device lost a datagram");
  private static final int MAGIC = 0x52415501; // RAU, version 1
  private static final int READS_AT_ONCE = 64;
  private static final int RECEIVE_BUFFER_BYTES = 4 << 20;

  private final int qkey;

  private final @Nullable SoftSharedQueue shared;

  private final MemoryCursor cursor = new MemoryCursor();
  private final WorkRequest receive = new WorkRequest();

  private volatile @Nullable Port port;
  private boolean failed;

  private record Port(
      DatagramChannel socket,
      InetAddress host,
      Address address,
      SocketDriver driver,
      SelectionKey key) {}

  private record Handle(Gid gid, InetSocketAddress target) implements ProviderAddressHandle {
    @Override
    public void close() {
      // There is nothing to free.
    }
  }

  DatagramPair(SoftDomain domain, QueuePairSpec spec) {
    super(domain, spec);
    qkey = spec.qkey().orElseThrow();

    shared = (SoftSharedQueue) spec.sharedQueue();
  }

  @Override
  public Address bind(Rendezvous rendezvous) {
    InetAddress host = Sockets.local(rendezvous);
    DatagramChannel socket = null;
    try {
      SocketDriver driver = Sockets.open(receiveCq.channel::driver);
      socket = Sockets.open(() -> DatagramChannel.open(Sockets.family(host)));
      socket.setOption(StandardSocketOptions.SO_RCVBUF, RECEIVE_BUFFER_BYTES);
      socket.bind(new InetSocketAddress(host, 0)).configureBlocking(false);
      var address =
          new Address(socket.socket().getLocalPort(), Gid.of(host), number(), new byte[0]);
      port = new Port(socket, host, address, driver, driver.register(socket, this));
      return address;
    } catch (IOException | UnsupportedOperationException e) {
      Sockets.close(socket);
      throw Sockets.cannotBind(host, e);
    }
  }

  @Override
  public ConnectionInfo.Path connect(Route route) {
    throw new RdmaException(Kind.UNSUPPORTED, "a datagram queue pair does not connect");
  }

  @Override
  public ProviderAddressHandle createAddressHandle(Address peer) {
    Port own = requireNonNull(port);
    if (peer.lid() == 0 || peer.gid().isIpv4() != own.address().gid().isIpv4()) {
      throw new RdmaException(
          Kind.UNREACHABLE,
          "the software device at %s has no way to GID %s, LID %d; both ends need the software device and the same IP version"
              .formatted(own.address().gid(), peer.gid(), peer.lid()));
    }
    return new Handle(peer.gid(), Sockets.remote(peer, own.host()));
  }

  @Override
  void receivesPosted() {
    flushIfFailed();
  }

  @Override
  void sendsPosted() {
    StagingBuffer staging = domain.device.staging.take();
    try {
      while (sendOne(staging)) {
        staging.buffer.clear();
      }
    } finally {
      domain.device.staging.give(staging);
    }
  }

  private boolean sendOne(StagingBuffer staging) {
    Handle to;
    synchronized (this) {
      flushIfFailed();
      if (sends.isEmpty()) {
        return false;
      }
      WorkRequest request = sends.oldest();
      to = (Handle) requireNonNull(request.destination);
      // As on Soft-RoCE, a datagram above the MTU succeeds and goes nowhere.
      boolean fits = request.length <= SoftProvider.MTU;
      if (fits && !encode(request, staging)) {
        failed = true;
        completeSend(Status.LOCAL_OPERATION);
        return true;
      }
      if (!fits) {
        completeSend(Status.SUCCESS);
        return true;
      }
    }
    // The monitor is not held here. The receiver may be sending to this queue pair at the same
    // time, and the two would deadlock.
    transmit(staging, to);
    synchronized (this) {
      if (!failed) {
        completeSend(Status.SUCCESS);
      }
    }
    return true;
  }

  private boolean encode(WorkRequest request, StagingBuffer staging) {
    int length = (int) request.length;
    staging
        .buffer
        .putInt(MAGIC)
        .putInt(request.opcode.hasImmediate() ? 1 : 0)
        .putInt(request.destinationPair)
        .putInt(number())
        .putInt(request.remoteKey)
        .putInt(request.immediate)
        .position(0)
        .limit(HEADER_BYTES + length);
    return cursor.pointAt(domain, request, length, false)
        && cursor.get(staging.segment, HEADER_BYTES, length);
  }

  private void transmit(StagingBuffer staging, Handle to) {
    Port own = requireNonNull(port);
    if (domain.device.inProcessPath
        && QueuePairDirectory.find(staging.buffer.getInt(8)) instanceof DatagramPair localPeer
        && localPeer.domain.device.inProcessPath
        && localPeer.isAt(to)) {
      localPeer.deliver(staging, own.address().gid(), own.address().lid());
      return;
    }
    try {
      own.socket().send(staging.buffer, to.target());
    } catch (IOException e) {
      LOG.debug("A datagram to {} was lost", to.target(), e);
    }
  }

  private boolean isAt(Handle handle) {
    Port own = port;
    return own != null
        && own.address().lid() == handle.target().getPort()
        && own.address().gid().equals(handle.gid());
  }

  @Override
  public void serve(int readyOps) {
    Shortage.awaitHeap();
    Port own = port;
    StagingBuffer staging;
    try {
      staging = domain.device.staging.take();
    } catch (OutOfMemoryError e) {
      NO_STAGING.after(e);
      return;
    }
    try {
      for (int i = 0; own != null && i < READS_AT_ONCE; i++) {
        if (!(own.socket().receive(staging.buffer.clear()) instanceof InetSocketAddress from)) {
          break;
        }
        staging.buffer.flip();
        deliver(staging, Gid.of(from.getAddress()), from.getPort());
      }
    } catch (IOException e) {
      LOG.debug("Receiving a datagram failed", e);
    } catch (OutOfMemoryError e) {
      DATAGRAM_LOST.after(e);
    } finally {
      domain.device.staging.give(staging);
    }
  }

  /** Puts a datagram into a receive, or drops it. Its bytes are untrusted. */
  synchronized void deliver(StagingBuffer staging, Gid source, int sourceLid) {
    ByteBuffer in = staging.buffer;
    int length = in.limit() - HEADER_BYTES;
    if (failed
        || length < 0
        || length > SoftProvider.MTU
        || in.getInt(0) != MAGIC
        || in.getInt(8) != number()
        || in.getInt(12) >>> 24 != 0
        || in.getInt(16) != qkey
        || !takeReceive()) {
      return;
    }
    byte[] header = RoutingHeader.of(source, requireNonNull(port).address().gid(), length);
    int total = RoutingHeader.BYTES + length;
    if (cursor.pointAt(domain, receive, total, true)
        && cursor.put(MemorySegment.ofArray(header), 0, header.length)
        && cursor.put(staging.segment, HEADER_BYTES, length)) {
      int flags =
          Completions.HAS_ROUTING_HEADER
              | ((in.getInt(4) & 1) != 0 ? Completions.HAS_IMMEDIATE : 0);
      receiveCq.add(
          receive.id,
          Status.SUCCESS,
          number(),
          total,
          flags,
          in.getInt(20),
          in.getInt(12),
          sourceLid);
    } else {
      receiveCq.add(receive.id, Status.LOCAL_OPERATION, number());
      abort();
    }
  }

  private boolean takeReceive() {
    if (shared != null) {
      return shared.takeFree(receive);
    }
    if (receives.isEmpty()) {
      return false;
    }
    receive.copyReceive(receives.oldest());
    receives.retire();
    return true;
  }

  private synchronized void flushIfFailed() {
    if (failed) {
      flushSends();
      flushReceives();
    }
  }

  @Override
  public synchronized void abort() {
    failed = true;
    flushIfFailed();
  }

  @Override
  public void close() {
    abort();
    QueuePairDirectory.remove(this);
    Port own = port;
    if (own != null) {
      Sockets.close(own.socket());
      own.driver().deregister(own.key());
    }
  }
}
