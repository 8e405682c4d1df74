package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Batch;
import io.rdmaasync.ByteStream;
import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.Counters;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.Endpoint;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.Received;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.base.LeakWatch;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.memory.MemoryRules;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.queue.Operation;
import io.rdmaasync.internal.runtime.StackRoom;
import java.net.InetAddress;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The handle of a reliable queue pair: turns calls into checked operations. */
final class QueuePairHandle extends Handle<QueuePairCore> implements QueuePair {
  private final Connection connection;
  private final ProtectionDomain domain;

  /** Why an opcode cannot be used here. */
  private final Map<Opcode, @Nullable RdmaException> refusals = new EnumMap<>(Opcode.class);

  private final @Nullable RdmaException receiveRefusal;
  private final UsersReceive.Left leftReceives = new UsersReceive.Left();
  private volatile @Nullable MessageChannel channel;
  private volatile ChannelFactory.@Nullable Stream stream;
  private volatile @Nullable SlotBuffers oldValues;
  private volatile @Nullable Object attachment;
  private boolean pastSetup;

  private QueuePairHandle(
      Connection connection, ProtectionDomain domain, LeakWatch watch, boolean hasLayer) {
    super(connection.core, watch);
    this.connection = connection;
    this.domain = domain;
    RdmaException taken =
        hasLayer
            ? new RdmaException(
                Kind.UNSUPPORTED,
                resource.options.byteStream().isPresent()
                    ? "this queue pair's byte stream owns its sends and receives; use stream()"
                    : "this queue pair's message channel owns its sends and receives; use channel()")
            : null;
    OpenDevice device = resource.domain.device;
    for (Opcode opcode : Opcode.values()) {
      refusals.put(
          opcode,
          switch (opcode) {
            case SEND -> taken;
            case SEND_WITH_IMMEDIATE, WRITE_WITH_IMMEDIATE ->
                taken != null
                    ? taken
                    : device.lacks(
                        DeviceInfo.Feature.IMMEDIATE_DATA, "put the value in a send instead");
            case FETCH_AND_ADD, COMPARE_AND_SWAP ->
                device.lacks(DeviceInfo.Feature.ATOMICS, "ask the peer with a send instead");
            case WRITE, READ -> null;
          });
    }
    this.receiveRefusal =
        resource.shared != null
            ? new RdmaException(
                Kind.UNSUPPORTED, "this queue pair has a shared receive queue; post receives there")
            : taken;
  }

  static QueuePair create(
      Connection connection, DomainHandle domain, CompletableFuture<Boolean> established) {
    QueuePairCore core = connection.core;
    boolean hasLayer = QueuePairPlan.hasLayer(core.options);
    var handle = new QueuePairHandle(connection, domain, LeakWatch.of(core), hasLayer);
    if (core.shared != null) {
      core.shared.admit(handle);
    }
    if (hasLayer) {
      var raw = new QueuePairHandle(connection, domain, LeakWatch.NONE, false);

      var host =
          new ChannelFactory.Host(
              raw,
              new RawMessages(core),
              handle,
              core.options,
              domain.slabs,
              established,
              core::fail);
      core.options
          .messageChannel()
          .ifPresent(own -> handle.channel = domain.channels.open(host, own));
      core.options.byteStream().ifPresent(own -> handle.stream = domain.channels.open(host, own));
    }
    return handle;
  }

  @Override
  public CompletableFuture<Void> send(LocalMemory message) {
    return transfer(Opcode.SEND, resource.sendRules.check(message, false), null, 0);
  }

  @Override
  public CompletableFuture<Void> sendWithImmediate(LocalMemory message, int immediate) {
    return transfer(
        Opcode.SEND_WITH_IMMEDIATE, resource.sendRules.check(message, false), null, immediate);
  }

  @Override
  public CompletableFuture<Received> recv(LocalMemory buffer) {
    StackRoom.forCall();
    AbstractLocalMemory local = resource.receiveRules.check(buffer, true);
    return receiveRefusal != null
        ? resource.receives.refuse("recv", receiveRefusal)
        : resource.receives.submit(
            new UsersReceive<>(resource.receives, local, resource, leftReceives));
  }

  @Override
  public CompletableFuture<Void> write(LocalMemory source, RemoteMemory target) {
    return transfer(Opcode.WRITE, resource.sendRules.check(source, target, false), target, 0);
  }

  @Override
  public CompletableFuture<Void> writeWithImmediate(
      LocalMemory source, RemoteMemory target, int immediate) {
    return transfer(
        Opcode.WRITE_WITH_IMMEDIATE,
        resource.sendRules.check(source, target, false),
        target,
        immediate);
  }

  @Override
  public CompletableFuture<Void> read(LocalMemory target, RemoteMemory source) {
    return transfer(Opcode.READ, resource.sendRules.check(target, source, true), source, 0);
  }

  @Override
  public CompletableFuture<Long> fetchAndAdd(RemoteMemory target, long delta) {
    return atomic(Opcode.FETCH_AND_ADD, MemoryRules.checkWord(target), delta, 0);
  }

  @Override
  public CompletableFuture<Long> compareAndSwap(
      RemoteMemory target, long expected, long replacement) {
    return atomic(Opcode.COMPARE_AND_SWAP, MemoryRules.checkWord(target), expected, replacement);
  }

  @Override
  public Batch batch() {
    StackRoom.forCall();
    return new BatchBuilder(this);
  }

  private CompletableFuture<Void> transfer(
      Opcode opcode, AbstractLocalMemory memory, @Nullable RemoteMemory remote, int immediate) {
    StackRoom.forCall();
    return start(
        new TransferOperation(resource, opcode, memory, remote, immediate), refusalOf(opcode));
  }

  private CompletableFuture<Long> atomic(
      Opcode opcode, RemoteMemory target, long addOrExpected, long replacement) {
    StackRoom.forCall();
    RdmaException refusal = refusalOf(opcode);
    if (refusal != null) {
      return resource.sends.refuse(opcode.method(), refusal);
    }
    try {
      return start(
          new AtomicOperation(
              resource.sends, oldValues(), opcode, target, addOrExpected, replacement),
          null);
    } catch (RdmaException e) {
      return resource.sends.refuse(
          opcode.method(), e.getCause() instanceof RdmaException first ? first : e);
    }
  }

  /** Registered on first use, so that queue pairs without atomics lock no memory for them. */
  private SlotBuffers oldValues() {
    // Threads that race each register some, which the queue pair frees. A lock could stall a
    // poller.
    SlotBuffers buffers = oldValues;
    if (buffers == null) {
      buffers = resource.createSlotBuffers(resource.sends, Long.BYTES);
      oldValues = buffers;
    }
    return buffers;
  }

  @Nullable RdmaException refusalOf(Opcode opcode) {
    if (opcode.fills() && connection.cannotRead()) {
      // The device would wait for ever for room to start it.
      return new RdmaException(
          Kind.UNSUPPORTED,
          "the two ends agreed on a read depth of 0; raise QueuePairOptions.withReadDepth on both");
    }
    return refusals.get(opcode);
  }

  /** Starts an operation on the send side, unless there is a refusal or no connection yet. */
  <T> CompletableFuture<T> start(Operation<T> operation, @Nullable RdmaException refusal) {
    if (refusal != null) {
      return resource.sends.refuse(operation.name(), refusal);
    }
    if (!pastSetup) {
      if (!connection.isPastSetup()) {
        return resource.sends.refuse(
            operation.name(),
            new RdmaException(
                Kind.NOT_CONNECTED,
                "the queue pair is not connected yet; until it is, only receives can be posted"));
      }
      pastSetup = true;
    }
    return resource.sends.submit(operation);
  }

  @Override
  public MessageChannel channel() {
    MessageChannel open = channel;
    if (open == null) {
      throw new IllegalStateException(
          "this queue pair has no message channel; connect both ends with ConnectionOptions.withMessageChannel()");
    }
    return open;
  }

  @Override
  public ByteStream stream() {
    ByteStream open = stream;
    if (open == null) {
      throw new IllegalStateException(
          "this queue pair has no byte stream; connect both ends with ConnectionOptions.withByteStream()");
    }
    return open;
  }

  @Override
  public ProtectionDomain domain() {
    return domain;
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

  private Endpoint bind(@Nullable InetAddress localAddress, @Nullable Address peer) {
    return connection.bindByHand(new Rendezvous(Rendezvous.Role.BY_HAND, localAddress, peer));
  }

  @Override
  public CompletableFuture<Void> connect(Endpoint peer) {
    StackRoom.forCall();
    return connection.connectByHand(peer);
  }

  @Override
  public ConnectionInfo connection() {
    return connection.info();
  }

  @Override
  public void attach(Object attachment) {
    this.attachment = requireNonNull(attachment, "attachment");
  }

  @Override
  public <T> Optional<T> attachment(Class<T> type) {
    return Optional.ofNullable(type.cast(attachment));
  }

  @Override
  public Counters counters() {
    return resource.counters();
  }

  @Override
  public CompletableFuture<Void> shutdown(Duration timeout) {
    StackRoom.forNestedCalls();
    ChannelFactory.Stream bytes = stream;
    if (bytes != null) {
      return bytes.shutdown(timeout);
    }
    MessageChannel open = channel;
    return open != null ? open.shutdown(timeout) : connection.shutdown.begin(timeout);
  }

  @Override
  public CompletableFuture<RdmaException> closed() {
    StackRoom.forCall();
    resource.monitor.noteEndIsWatched();
    return resource.ended().forUsers();
  }

  @Override
  public void close() {
    StackRoom.forNestedCalls();
    ByteStream open = stream;
    if (open != null) {
      open.abort(); // unread bytes would keep its buffers
    }
    super.close();
  }
}
