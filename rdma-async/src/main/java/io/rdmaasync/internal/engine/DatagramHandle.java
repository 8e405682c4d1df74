package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Counters;
import io.rdmaasync.DatagramQueuePair;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.Endpoint;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.queue.DeviceQueues;
import io.rdmaasync.internal.queue.Operation;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.StackRoom;
import java.net.InetAddress;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The handle of an Unreliable Datagram queue pair. */
final class DatagramHandle extends Handle<QueuePairCore> implements DatagramQueuePair {
  private final int qkey;
  private final int mtu;
  private final DatagramInbox inbox;
  private final Shutdown shutdown;
  private final @Nullable RdmaException immediateRefusal;
  private @Nullable Endpoint endpoint;

  private DatagramHandle(QueuePairCore core, int qkey) {
    super(core);
    this.qkey = qkey;
    this.mtu = core.use(core.domain.device.provider::info).activeMtu();
    this.inbox = new DatagramInbox(core);
    this.shutdown = new Shutdown(core);
    this.immediateRefusal =
        core.domain.device.lacks(
            DeviceInfo.Feature.IMMEDIATE_DATA, "put the value in the datagram instead");
  }

  static DatagramQueuePair create(
      Domain domain, DeviceQueues queues, int qkey, QueuePairOptions options) {
    if (options.sharedReceiveQueue().isPresent() || QueuePairPlan.hasLayer(options)) {
      throw new IllegalArgumentException(
          "a datagram queue pair takes neither a shared receive queue nor a message channel or byte stream");
    }
    domain.device.require(DeviceInfo.Feature.DATAGRAMS, "use a reliable QueuePair instead");
    QueuePairCore core = QueuePairCore.create(domain, queues, options, OptionalInt.of(qkey));
    try {
      return new DatagramHandle(core, qkey);
    } catch (RuntimeException e) {
      core.beginClose();
      throw e;
    }
  }

  @Override
  public Endpoint endpoint() {
    return bind(null, null);
  }

  @Override
  public Endpoint endpoint(InetAddress localAddress) {
    return bind(requireNonNull(localAddress, "localAddress"), null);
  }

  @Override
  public Endpoint endpoint(InetAddress localAddress, Endpoint peer) {
    return bind(requireNonNull(localAddress, "localAddress"), Address.of(peer));
  }

  private synchronized Endpoint bind(@Nullable InetAddress localAddress, @Nullable Address peer) {
    StackRoom.forCall();
    if (endpoint == null) {
      Address address =
          resource.use(
              () ->
                  resource.provider.bind(
                      new Rendezvous(Rendezvous.Role.BY_HAND, localAddress, peer)));
      endpoint =
          Endpoint.of(address.lid(), address.gid(), address.queuePairNumber(), 0).withMtu(mtu);
    }
    return endpoint;
  }

  @Override
  public CompletableFuture<AddressHandle> createAddressHandle(Endpoint peer) {
    return createAddressHandle(peer, qkey);
  }

  @Override
  public CompletableFuture<AddressHandle> createAddressHandle(Endpoint peer, int qkey) {
    StackRoom.forCall();
    Address address = Address.of(peer);
    return LibraryThreads.slowCall(
        () -> {
          synchronized (this) {
            bind(null, address);
            return AddressHandleCore.create(resource, peer, qkey);
          }
        },
        AddressHandle::close);
  }

  @Override
  public int mtu() {
    return mtu;
  }

  @Override
  public CompletableFuture<Void> send(LocalMemory datagram, AddressHandle to) {
    return resource.sends.submit(datagram(Opcode.SEND, datagram, to, 0));
  }

  @Override
  public CompletableFuture<Void> sendWithImmediate(
      LocalMemory datagram, AddressHandle to, int immediate) {
    Operation<Void> send = datagram(Opcode.SEND_WITH_IMMEDIATE, datagram, to, immediate);
    return immediateRefusal != null
        ? resource.sends.refuse(send.name(), immediateRefusal)
        : resource.sends.submit(send);
  }

  private Operation<Void> datagram(
      Opcode opcode, LocalMemory datagram, AddressHandle to, int immediate) {
    StackRoom.forCall();
    if (datagram.length() > mtu) {
      throw new IllegalArgumentException(
          "the datagram has "
              + datagram.length()
              + " bytes, but the port's MTU is "
              + mtu
              + "; send less, or use a reliable QueuePair");
    }
    return AddressHandleCore.of(to, resource)
        .datagram(opcode, resource.sendRules.check(datagram, false), immediate);
  }

  @Override
  public CompletableFuture<Datagram> recv(LocalMemory buffer) {
    StackRoom.forCall();
    return inbox.recv(resource.receiveRules.check(buffer, true));
  }

  @Override
  public Counters counters() {
    return resource.counters();
  }

  @Override
  public CompletableFuture<Void> shutdown(Duration timeout) {
    return shutdown.begin(timeout);
  }

  @Override
  public CompletableFuture<RdmaException> closed() {
    return resource.ended().forUsers();
  }
}
