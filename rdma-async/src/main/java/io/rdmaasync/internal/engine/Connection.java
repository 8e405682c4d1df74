package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.Endpoint;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.base.OpenDevice;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.monitor.DeviceMonitor;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.ConnectionManager;
import io.rdmaasync.internal.provider.ManagedLink;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Route;
import io.rdmaasync.internal.queue.NamedException;
import io.rdmaasync.internal.runtime.Alarm;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.StackRoom;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The set-up of a reliable queue pair, as the handshakes drive it. The steps are {@link #bind},
 * {@link #connect}, optionally {@link #probe}, and {@link #establish}. The first two, and {@link
 * #create}, may block.
 */
public final class Connection implements Managed {
  private static final SecureRandom RANDOM = new SecureRandom();

  private static final Duration FIRST_MESSAGE_PAUSE = Duration.ofMillis(1);

  /** No device checks the key of a zero-length request, but some iWARP cards reserve key 0. */
  private static final RemoteMemory NOWHERE = RemoteMemory.of(0, 0, 1);

  final QueuePairCore core;
  final Shutdown shutdown;

  private final DeviceMonitor deviceMonitor;
  private final CompletableFuture<Boolean> established = new CompletableFuture<>();
  private final Object setupLock = new Object();
  private @Nullable QueuePair handle;
  private @Nullable Offer offer;
  private volatile @Nullable NegotiatedInfo info;
  private volatile boolean reserved;

  /** Whether the user chose a read depth of 0, although the device was given 1. */
  private volatile boolean refusesReads;

  private volatile boolean deviceCanRead;

  /** What this end tells its peer. */
  @SuppressWarnings("ArrayRecordComponent") // never compared, and never changed
  public record Offer(Endpoint endpoint, byte[] ticket) {}

  private Connection(QueuePairCore core, DeviceMonitor deviceMonitor) {
    this.deviceMonitor = deviceMonitor;
    this.core = core;
    this.shutdown = new Shutdown(core);
  }

  /** Creates a queue pair that takes receives, with its message channel if it has one. */
  public static Connection create(ProtectionDomain domain, QueuePairOptions options) {
    DomainHandle parent = Handle.unwrap(domain, DomainHandle.class);
    var connection =
        new Connection(
            QueuePairCore.create(parent.domain, parent.queues, options, OptionalInt.empty()),
            parent.monitor);
    LibraryThreads.whenDone(
        connection.core.ended(), (cause, _) -> connection.established.completeExceptionally(cause));
    try {
      connection.handle = QueuePairHandle.create(connection, parent, connection.established);
    } catch (RuntimeException e) {
      connection.core.beginClose();
      throw e;
    }
    return connection;
  }

  /**
   * Does {@link #create} for a queue pair that is to have a {@link CreditLink}. Its goodbye could
   * overtake the data unless a read has proved delivery, so the device always allows one read.
   */
  public static Connection createForCredits(ProtectionDomain domain, QueuePairOptions options) {
    Connection connection = create(domain, options.withReadDepth(Math.max(1, options.readDepth())));
    connection.refusesReads = options.readDepth() == 0;
    return connection;
  }

  /** Returns the user's handle. Not to be called after {@link #handOver}. */
  public QueuePair queuePair() {
    return requireNonNull(handle, "the queue pair was handed over");
  }

  /** Returns the user's handle and forgets it, so that its being dropped can be noticed. */
  public QueuePair handOver() {
    QueuePair queuePair = queuePair();
    handle = null;
    return queuePair;
  }

  /** Keeps the user from choosing its address or peer, since a handshake will. */
  public void reserve() {
    reserved = true;
  }

  Endpoint bindByHand(Rendezvous rendezvous) {
    StackRoom.forCall();
    ConnectionInfo agreed = info;
    if (agreed != null) {
      return agreed.local();
    }
    requireUnreserved();
    return bind(rendezvous).endpoint();
  }

  private void requireUnreserved() {
    if (reserved) {
      throw new IllegalStateException(
          "an Acceptor or Connector is connecting this queue pair, and chooses its address; ask for it once connected");
    }
  }

  /** Chooses this end's address. Later calls return the first one's. */
  public Offer bind(Rendezvous rendezvous) {
    synchronized (setupLock) {
      if (offer == null) {
        offer = core.use(() -> makeOffer(rendezvous));
      }
      return offer;
    }
  }

  private Offer makeOffer(Rendezvous rendezvous) {
    OpenDevice device = core.domain.device;
    device.require(
        DeviceInfo.Feature.ENDPOINT_CONNECT,
        "connect with an Acceptor and a Connector, which use rdma_cm on it");
    Address address = core.provider.bind(rendezvous);
    Endpoint endpoint =
        Endpoint.of(
                address.lid(), address.gid(), address.queuePairNumber(), RANDOM.nextInt(1 << 24))
            .withMtu(Math.min(core.options.mtu(), device.provider.info().activeMtu()))
            .withReadDepth(Math.min(core.options.readDepth(), device.limits.readDepth()));
    return new Offer(endpoint, address.ticket());
  }

  /** Makes the queue pair ready to send, with the smaller MTU and read depth of the two ends. */
  public void connect(
      Endpoint peer,
      byte[] peerTicket,
      @Nullable InetSocketAddress peerAddress,
      byte[] peerUserData) {
    synchronized (setupLock) {
      if (info != null) {
        throw new IllegalStateException("the " + core + " is connected already; create another");
      }
      Endpoint local =
          bind(new Rendezvous(Rendezvous.Role.BY_HAND, null, Address.of(peer))).endpoint();
      var route =
          new Route(
              new Address(peer.lid(), peer.gid(), peer.queuePairNumber(), peerTicket),
              local.packetSequenceNumber(),
              peer.packetSequenceNumber(),
              Math.min(local.mtu(), peer.mtu()),
              Math.min(local.readDepth(), peer.readDepth()));
      ConnectionInfo.Path path =
          core.use(
              () -> {
                core.provider.connect(route);
                return core.provider.path();
              });
      noteConnected(
          new NegotiatedInfo(
              path,
              local,
              core.provider.boundGid(),
              peer,
              Optional.ofNullable(peerAddress),
              peerUserData,
              route.mtu(),
              route.readDepth(),
              core.inlineBytes,
              core.options),
          core.provider.describePath());
    }
  }

  /** Returns the rdma_cm of a domain's device, which connects in place of {@link #connect}. */
  public static ConnectionManager manager(ProtectionDomain domain) {
    OpenDevice device = DomainHandle.domainOf(domain).device;
    return device.use(device.provider::connectionManager);
  }

  @Override
  public <T extends @Nullable Object> CompletableFuture<T> manage(
      Function<ProviderQueuePair, T> step) {
    return manage(core, step);
  }

  static <T extends @Nullable Object> CompletableFuture<T> manage(
      QueuePairCore core, Function<ProviderQueuePair, T> step) {
    return LibraryThreads.supply(
        () -> core.use(() -> step.apply(core.provider)), LibraryThreads.slow());
  }

  /** Records what a {@link #manager} has connected. */
  public void connectedBy(ManagedLink link, ManagedLink.Ends ends, byte[] peerUserData) {
    noteConnected(
        new NegotiatedInfo(
            ConnectionInfo.Path.VERBS,
            ends.local(),
            Optional.empty(),
            ends.remote(),
            Optional.of(link.peer()),
            peerUserData,
            ends.local().mtu(),
            ends.local().readDepth(),
            core.inlineBytes,
            core.options),
        "");
  }

  private void noteConnected(NegotiatedInfo agreed, String pathDetails) {
    deviceCanRead = agreed.readDepth() > 0;
    core.monitor.notePeer(agreed);
    core.notePath(
        "from " + describe(agreed.local()) + " to " + describe(agreed.remote()) + pathDetails);
    info = refusesReads ? agreed.withoutReads() : agreed;
  }

  /** Takes the peer's word that its user chose a read depth of 0. */
  void refuseReads() {
    info = requireNonNull(info).withoutReads();
  }

  private static String describe(Endpoint end) {
    return "GID " + end.gid() + (end.lid() == 0 ? "" : " (LID " + end.lid() + ")");
  }

  /** Proves the RDMA path with a zero-length write, which needs no key and takes no receive. */
  public CompletableFuture<Void> probe() {
    return core.sends
        .submit(new TransferOperation(core, Opcode.WRITE, AbstractLocalMemory.EMPTY, NOWHERE, 0))
        .exceptionallyCompose(
            error ->
                RdmaFuture.failed(
                    error instanceof RdmaException known
                        ? NamedException.withoutName(known)
                        : error));
  }

  /** Lets the peer's message channel or byte stream take any time to greet, as it may be paused. */
  public void notePeerHasLayer() {
    core.peerHasLayer = true;
  }

  /** Lets sends go at once, for a peer with which there is no {@link CreditLink}. */
  public void expectNoCredits() {
    if (core.gate != null) {
      core.gate.open();
    }
  }

  public boolean hasReceivedOrEnded() {
    return core.receives.freed() > 0 || core.isClosing();
  }

  /**
   * Finishes once a message has come, or the connection has ended. It looks now and then, so that
   * receives need not tell anyone.
   */
  public CompletableFuture<?> firstMessageOrEnd() {
    var first = new CompletableFuture<Boolean>();
    Runnable look =
        () -> {
          if (hasReceivedOrEnded()) {
            first.complete(true);
          }
        };
    Alarm looks = LibraryThreads.repeat(look, FIRST_MESSAGE_PAUSE);
    LibraryThreads.whenDone(first, (_, _) -> looks.cancel());
    return first;
  }

  /** Lets the user send. The link is closed when the queue pair ends, or has. */
  public void establish(PeerLink link, boolean initiator) {
    establish(link, AbstractLocalMemory.EMPTY, NOWHERE, initiator);
  }

  /** Does the same, with the two ends of the read that a shutdown may need. */
  void establish(
      PeerLink link, AbstractLocalMemory target, RemoteMemory source, boolean initiator) {
    core.sends.resetCounters();
    boolean needsProof =
        !core.domain.device.info.supports(DeviceInfo.Feature.COMPLETION_MEANS_DELIVERY)
            && deviceCanRead;
    shutdown.setLink(link, needsProof ? new ProofOfDelivery(core, target, source) : null);
    deviceMonitor.add(core.monitor, core.ended());
    established.complete(initiator);
  }

  /** The peer will send no more, and waits for this side to say the same. */
  public void peerSaidGoodbye() {
    shutdown.peerSaidGoodbye();
  }

  /** Ends the connection once what has arrived is delivered. Ignored after an orderly end. */
  public void peerLost(RdmaException cause) {
    shutdown.peerLost(cause);
  }

  /** Ends the connection with this cause, without waiting. */
  public void abort(RdmaException cause) {
    core.failUnlessExplained(cause);
  }

  /** Says what can keep requests from a peer that is alive, on this kind of device. */
  public String pathFaults() {
    return core.provider.pathFaults();
  }

  /** Returns both ends' addresses as "from ... to ...", for messages. */
  public String describePath() {
    return core.describePath();
  }

  /** Yields why the queue pair ended, as the peer may hear it. Its stages must not block. */
  public CompletableFuture<RdmaException> closed() {
    return core.ended().thenApply(NamedException::withoutName);
  }

  /** Returns whether the user may send, or at least gets a better error than "not connected". */
  boolean isPastSetup() {
    return established.isDone() || core.isClosing();
  }

  boolean cannotRead() {
    ConnectionInfo agreed = info;
    return agreed != null && agreed.readDepth() == 0;
  }

  ConnectionInfo info() {
    NegotiatedInfo agreed = info;
    if (agreed == null) {
      throw new IllegalStateException("the " + core + " has not been connected");
    }
    return agreed.on(core.provider.path());
  }

  CompletableFuture<Void> connectByHand(Endpoint peer) {
    requireNonNull(peer, "peer");
    StackRoom.forCall();
    return LibraryThreads.<@Nullable Void>slowCall(
        () -> {
          if (info == null) {
            requireUnreserved();
          }
          connect(peer, new byte[0], null, new byte[0]);
          establish(PeerLink.NONE, true);
          return null;
        },
        _ -> {});
  }
}
