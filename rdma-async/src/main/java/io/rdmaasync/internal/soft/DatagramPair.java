package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.Gid;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.memory.Registration;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.ProviderAddressHandle;
import io.rdmaasync.internal.provider.QueuePairSpec;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Route;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.runtime.SpinLock;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import org.jspecify.annotations.Nullable;

/**
 * A datagram (UD) queue pair, with a UDP socket of its own. The posting thread sends each datagram,
 * or delivers it directly if the receiver is in this process. The lock guards the queues, and is
 * held for one datagram at a time.
 */
final class DatagramPair extends SoftPair implements SocketDriver.Client {
  /**
   * The header holds six integers: magic and version, flags, target queue pair, source queue pair,
   * qkey and immediate.
   */
  static final int HEADER_BYTES = 24;

  private static final int MAGIC = 0x52415501; // RAU, version 1
  private static final int READS_AT_ONCE = 64;
  private static final int RECEIVE_BUFFER_BYTES = 4 << 20;

  private final int qkey;

  private final @Nullable SoftSharedQueue shared;

  private final MemoryCursor cursor = new MemoryCursor();
  private final WorkRequest receive = new WorkRequest();

  private volatile @Nullable Port port;
  private final SpinLock lock = new SpinLock();

  /** Sending and receiving enter the same monitor in the JDK, where two threads must not meet. */
  private final SpinLock socketLock = new SpinLock();

  private boolean holdsReceive;
  private boolean failed;

  /** Whether its work has thrown, so that it is about to fail. */
  private boolean broken;

  private record Port(
      DatagramChannel socket,
      InetAddress host,
      Address address,
      SocketDriver.Registration registration) {}

  private record Handle(Gid gid, InetSocketAddress target) implements ProviderAddressHandle {
    @Override
    public void close() {
      // There is nothing to free.
    }
  }

  DatagramPair(SoftDomain domain, QueuePairSpec spec, FaultListener faults) {
    super(domain, spec, faults);
    qkey = spec.qkey().orElseThrow();

    shared = (SoftSharedQueue) spec.sharedQueue();
  }

  @Override
  public Address bind(Rendezvous rendezvous) {
    InetAddress host = Sockets.local(rendezvous);
    DatagramChannel socket = null;
    try {
      SocketDriver driver = requireNonNull(receiveCq.channel.driver());
      socket = Sockets.open(() -> DatagramChannel.open(Sockets.family(host)));
      socket.setOption(StandardSocketOptions.SO_RCVBUF, RECEIVE_BUFFER_BYTES);
      socket.bind(new InetSocketAddress(host, 0)).configureBlocking(false);
      var address =
          new Address(socket.socket().getLocalPort(), Gid.of(host), number(), new byte[0]);
      var registration = driver.new Registration(socket, this);
      port = new Port(socket, host, address, registration);
      registration.submit();
      return address;
    } catch (IOException | UnsupportedOperationException e) {
      Sockets.close(socket);
      throw Sockets.cannotBind(host, e);
    }
  }

  @Override
  public ConnectionInfo.Path path() {
    throw new IllegalStateException("a datagram queue pair has no connection");
  }

  @Override
  public void connect(Route route) {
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
    try (var _ = lock.hold()) {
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
    // The lock is not held here. The receiver may be sending to this queue pair at the same
    // time, and the two would deadlock.
    transmit(staging, to);
    try (var _ = lock.hold()) {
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
    try (var _ = socketLock.hold()) {
      own.socket().send(staging.buffer, to.target());
    } catch (IOException e) {
      Sockets.debug("A datagram to " + to.target() + " was lost", e);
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
    DatagramChannel socket = requireNonNull(port).socket();
    StagingBuffer staging = domain.device.staging.take();
    try {
      for (int i = 0; i < READS_AT_ONCE; i++) {
        SocketAddress sender;
        try (var _ = socketLock.hold()) {
          sender = socket.receive(staging.buffer.clear());
        }
        if (!(sender instanceof InetSocketAddress from)) {
          break;
        }
        staging.buffer.flip();
        deliver(staging, Gid.of(from.getAddress()), from.getPort());
      }
    } catch (IOException e) {
      Sockets.debug("Receiving a datagram failed", e);
    } finally {
      domain.device.staging.give(staging);
    }
  }

  @Override
  public void breakFor(Throwable error) {
    try (var _ = lock.hold()) {
      if (!broken) {
        broken = true;
        super.breakFor(error);
      }
    }
  }

  /**
   * Puts a datagram into a receive, or drops it. Its bytes are untrusted. An error ends this queue
   * pair, and not a sender in this process.
   */
  void deliver(StagingBuffer staging, Gid source, int sourceLid) {
    try (var _ = lock.hold()) {
      try {
        fillReceive(staging, source, sourceLid);
      } catch (RuntimeException | Error e) {
        breakFor(e);
      }
    }
  }

  private void fillReceive(StagingBuffer staging, Gid source, int sourceLid) {
    ByteBuffer in = staging.buffer;
    int length = in.limit() - HEADER_BYTES;
    if (failed
        || broken
        || length < 0
        || length > SoftProvider.MTU
        || in.getInt(0) != MAGIC
        || in.getInt(8) != number()
        || in.getInt(12) >>> 24 != 0
        || in.getInt(16) != qkey
        || !takeReceive()) {
      return;
    }
    holdsReceive = true;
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
      holdsReceive = false;
    } else {
      receiveCq.add(receive.id, Status.LOCAL_OPERATION, number());
      holdsReceive = false;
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

  private void flushIfFailed() {
    try (var _ = lock.hold()) {
      if (failed) {
        flushSends();
        if (holdsReceive) {
          receiveCq.add(receive.id, Status.FLUSHED, number());
          holdsReceive = false;
        }
        flushReceives();
      }
    }
  }

  @Override
  public void abort() {
    try (var _ = lock.hold()) {
      failed = true;
      flushIfFailed();
    }
  }

  @Override
  public void close() {
    abort();
    QueuePairDirectory.remove(this);
    Port own = port;
    if (own != null) {
      own.registration().end(() -> Sockets.close(own.socket()));
    }
  }
}
