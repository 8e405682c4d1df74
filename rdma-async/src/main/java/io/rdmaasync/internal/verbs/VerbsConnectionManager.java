package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_CONNECT_REQUEST;
import static io.rdmaasync.glue.CmConstants.RDMA_PS_TCP;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.glue.CmStructs.CmEvent;
import io.rdmaasync.glue.CmStructs.EventChannel;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Library;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.RdmaCm;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.internal.provider.ConnectionManager;
import io.rdmaasync.internal.provider.ManagedLink;
import io.rdmaasync.internal.runtime.Steps;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.function.Supplier;

/** An {@code rdma_event_channel}, its thread, and the ids on it. */
final class VerbsConnectionManager implements ConnectionManager {
  // These sizes fit in the messages of InfiniBand's connection manager, which RoCE uses too.
  private static final int REQUEST_BYTES = 56;
  private static final int REPLY_BYTES = 196;
  private static final int REJECTION_BYTES = 148;

  private final Steps closing = new Steps();
  private final VerbsProvider provider;
  private final DeviceInfo port;
  private final long channel;
  private final EventThread thread;

  /** The key is the id's address. */
  private final Map<Long, CmEndpoint> endpoints = new ConcurrentHashMap<>();

  private final CompletableFuture<Boolean> unused = new CompletableFuture<>();

  /** Counts the ids that are not yet destroyed, and the calls that are using the provider. */
  private int users;

  private boolean closed;

  VerbsConnectionManager(VerbsProvider provider) {
    Failures.require(Library.RDMA_CM, Kind.UNAVAILABLE, "connecting through rdma_cm");
    this.provider = provider;
    port = provider.info();
    try {
      channel = RdmaCm.createEventChannel();
    } catch (ErrnoException e) {
      throw new RdmaException(
          Kind.UNAVAILABLE,
          "could not open rdma_cm: "
              + e.getMessage()
              + "; load the kernel module rdma_ucm, and allow access to /dev/infiniband/rdma_cm");
    }
    try {
      thread =
          new EventThread(
              "rdma-cm-" + port.name(),
              EventChannel.FD.getInt(channel),
              this::readOne,
              () -> {},
              () -> {});
    } catch (ErrnoException e) {
      RdmaCm.destroyEventChannel(channel);
      throw Failures.of("watch the events of rdma_cm", e);
    }
    thread.start();
  }

  @Override
  public int requestBytes() {
    return isIwarp() ? MAX_DATA_BYTES : REQUEST_BYTES;
  }

  @Override
  public int replyBytes() {
    return isIwarp() ? MAX_DATA_BYTES : REPLY_BYTES;
  }

  int rejectionBytes() {
    return isIwarp() ? MAX_DATA_BYTES : REJECTION_BYTES;
  }

  @Override
  public Listener listen(
      InetSocketAddress address,
      QueuePairOptions options,
      int backlog,
      Consumer<ManagedLink> requests) {
    return whileOpen(() -> new CmListener(this, address, options, backlog, requests));
  }

  @Override
  public ManagedLink dial(InetSocketAddress peer, QueuePairOptions options, Duration timeout) {
    return whileOpen(() -> CmLink.dial(this, peer, options, timeout));
  }

  private <T> T whileOpen(Supplier<T> call) {
    synchronized (this) {
      if (closed) {
        throw closedError();
      }
      users++;
    }
    try {
      return call.get();
    } finally {
      removeUser();
    }
  }

  private RdmaException closedError() {
    return new RdmaException(Kind.CLOSED, "the device " + port.name() + " is closed");
  }

  /** Returns the port as it was when rdma_cm was first used. */
  DeviceInfo port() {
    return port;
  }

  boolean isIwarp() {
    return port.isIwarp();
  }

  Vendor vendor() {
    return provider.device().vendor();
  }

  int readDepth(QueuePairOptions options) {
    return Math.min(options.readDepth(), port.limits().readDepth());
  }

  PortAddresses addresses() {
    return new PortAddresses(provider);
  }

  /** Creates an id, during {@link #listen} or {@link #dial}. */
  <T extends CmEndpoint> T create(LongFunction<T> owner) {
    try (var scratch = new Scratch()) {
      long out = scratch.allocate(Long.BYTES);
      RdmaCm.createId(channel, out, 0, RDMA_PS_TCP);
      T endpoint = owner.apply(Memory.getLong(out));
      if (!adopt(endpoint)) {
        throw closedError();
      }
      return endpoint;
    } catch (ErrnoException e) {
      throw Failures.of("create an rdma_cm id", e);
    }
  }

  /**
   * Starts to deliver an id's events or, if the manager is closing, destroys it and gives false.
   */
  synchronized boolean adopt(CmEndpoint endpoint) {
    users++;
    endpoints.put(endpoint.id, endpoint);
    if (closed) {
      var _ = endpoint.destroy();
    }
    return !closed;
  }

  /** Called before the id is destroyed, after which a new one may get its address. */
  void forget(CmEndpoint endpoint) {
    endpoints.remove(endpoint.id);
  }

  /** Counts off a destroyed id, or a finished call. */
  synchronized void removeUser() {
    if (--users == 0 && closed) {
      unused.complete(true);
    }
  }

  private void readOne() {
    CmEndpoint.Event copy;
    CmEndpoint owner;
    try (var scratch = new Scratch()) {
      long out = scratch.allocate(Long.BYTES);
      RdmaCm.getCmEvent(channel, out);
      long event = Memory.getLong(out);
      copy = CmEndpoint.Event.copyOf(event);
      long listener = CmEvent.LISTEN_ID.getLong(event);
      owner = endpoints.get(copy.type() == RDMA_CM_EVENT_CONNECT_REQUEST ? listener : copy.id());
      // Acknowledge before the owner is told, since destroying the id waits for that.
      RdmaCm.ackCmEvent(event);
    } catch (ErrnoException noEvent) {
      return;
    }
    if (owner != null) {
      owner.onEvent(copy);
    } else if (copy.type() == RDMA_CM_EVENT_CONNECT_REQUEST) {
      CmLink.requested(this, copy).ifPresent(link -> link.close("the acceptor was closed"));
    }
  }

  /** Destroys every id and the channel. */
  void close() {
    closing.run(
        // The thread stops first, so that no request brings a new id. The kernel can destroy an id
        // without it.
        thread::close,
        this::destroyEndpoints,
        unused::join,
        () -> RdmaCm.destroyEventChannel(channel));
  }

  private synchronized void destroyEndpoints() {
    closed = true;
    users++;
    try {
      for (CmEndpoint endpoint : endpoints.values()) {
        var _ = endpoint.destroy();
      }
    } finally {
      removeUser();
    }
  }

  @Override
  public String toString() {
    return port.name() + " port " + port.port();
  }
}
