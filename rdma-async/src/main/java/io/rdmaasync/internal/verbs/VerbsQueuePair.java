package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.VerbsConstants.IBV_ACCESS_LOCAL_WRITE;
import static io.rdmaasync.glue.VerbsConstants.IBV_ACCESS_REMOTE_ATOMIC;
import static io.rdmaasync.glue.VerbsConstants.IBV_ACCESS_REMOTE_READ;
import static io.rdmaasync.glue.VerbsConstants.IBV_ACCESS_REMOTE_WRITE;
import static io.rdmaasync.glue.VerbsConstants.IBV_QPS_ERR;
import static io.rdmaasync.glue.VerbsConstants.IBV_QPS_INIT;
import static io.rdmaasync.glue.VerbsConstants.IBV_QPS_RTR;
import static io.rdmaasync.glue.VerbsConstants.IBV_QPS_RTS;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_ACCESS_FLAGS;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_DEST_QPN;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_PATH_MTU;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_PKEY_INDEX;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_PORT;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_RQ_PSN;
import static io.rdmaasync.glue.VerbsConstants.IBV_QP_SQ_PSN;
import static java.util.Objects.requireNonNull;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.GidEntry;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.Gid;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.glue.Verbs;
import io.rdmaasync.glue.VerbsStructs.AhAttr;
import io.rdmaasync.glue.VerbsStructs.PortAttr;
import io.rdmaasync.glue.VerbsStructs.Qp;
import io.rdmaasync.glue.VerbsStructs.QpAttr;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.ProviderAddressHandle;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.QueuePairSpec;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Route;
import io.rdmaasync.internal.provider.SendChain;
import java.net.InetAddress;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An {@code ibv_qp}, reliable or for datagrams. */
final class VerbsQueuePair implements ProviderQueuePair {
  private static final Logger LOG = LoggerFactory.getLogger(VerbsQueuePair.class);

  /** An {@code ibv_ah}. */
  record AddressHandle(long handle) implements ProviderAddressHandle {
    @Override
    public void close() {
      Failures.release("destroy an address handle", () -> Verbs.destroyAh(handle));
    }
  }

  private record Binding(DeviceInfo port, GidEntry source, Rendezvous.Role role) {}

  private final VerbsProvider provider;
  private final long domain;
  private final long handle;
  private final int number;
  private final QueuePairSpec spec;
  private final int inlineBytes;
  private final VerbsSendChain sends;
  private final VerbsReceiveChain receives;
  private @Nullable Binding binding;
  private Partitions partitions = Partitions.NONE;
  private Optional<Partitions.Member> partition = Optional.empty();

  private VerbsQueuePair(
      VerbsProvider provider, long domain, long handle, QueuePairSpec spec, int inlineBytes) {
    this.provider = provider;
    this.domain = domain;
    this.handle = handle;
    this.spec = spec;
    this.inlineBytes = inlineBytes;
    number = Qp.QP_NUM.getInt(handle);
    sends = new VerbsSendChain(provider, handle, spec.sendSlices());
    receives = new VerbsReceiveChain(provider, handle, false, spec.receiveSlices());
  }

  /** Takes a new queue pair over and makes it ready for receives, or destroys it and throws. */
  static VerbsQueuePair start(
      VerbsProvider provider,
      long domain,
      long handle,
      QueuePairSpec spec,
      int inlineBytes,
      FaultListener faults) {
    var queuePair = new VerbsQueuePair(provider, domain, handle, spec, inlineBytes);
    provider.events().watch(handle, faults);
    // Soft-RoCE and Soft-iWARP do not raise the event that LastReceives waits for.
    if (spec.sharedQueue() != null && !provider.device().isEmulated()) {
      provider.events().lastReceives.expect(handle);
    }
    try {
      queuePair.initialize();
    } catch (RuntimeException e) {
      queuePair.discard();
      throw e;
    }
    return queuePair;
  }

  private void initialize() {
    DeviceContext device = provider.device();
    if (provider.hasLids()) {
      partitions = provider.partitions().only(spec.options().partitionKey(), provider.toString());
      partition = partitions.preferred();
    }
    try (var scratch = new Scratch()) {
      Transition init =
          new Transition(scratch, "RESET to INIT", IBV_QPS_INIT)
              .set(IBV_QP_PORT, QpAttr.PORT_NUM, provider.port())
              .include(device.isIwarp() ? 0 : IBV_QP_PKEY_INDEX);
      partition.ifPresent(member -> init.set(IBV_QP_PKEY_INDEX, QpAttr.PKEY_INDEX, member.index()));
      if (spec.qkey().isEmpty()) {
        // The queue pair allows everything; each region's own rights decide.
        int access =
            IBV_ACCESS_LOCAL_WRITE
                | IBV_ACCESS_REMOTE_WRITE
                | IBV_ACCESS_REMOTE_READ
                | (device.hasAtomics() ? IBV_ACCESS_REMOTE_ATOMIC : 0);
        apply(init.set(IBV_QP_ACCESS_FLAGS, QpAttr.QP_ACCESS_FLAGS, access));
      } else {
        apply(init.setQkey(spec.qkey().getAsInt()));
        apply(new Transition(scratch, "INIT to RTR", IBV_QPS_RTR));
        apply(new Transition(scratch, "RTR to RTS", IBV_QPS_RTS).include(IBV_QP_SQ_PSN));
      }
    }
  }

  @Override
  public int number() {
    return number;
  }

  @Override
  public int inlineBytes() {
    return inlineBytes;
  }

  @Override
  public int sendDepthLimit() {
    return spec.sendDepth();
  }

  @Override
  public SendChain sends() {
    return sends;
  }

  @Override
  public ReceiveChain receives() {
    return receives;
  }

  @Override
  public Address bind(Rendezvous rendezvous) {
    DeviceInfo port = provider.info();
    Address peer = rendezvous.peer();
    GidEntry source = source(port, rendezvous.localAddress(), peer == null ? null : peer.gid());
    binding = new Binding(port, source, rendezvous.role());
    return new Address(port.lid(), source.gid(), number, partitions.toTicket());
  }

  @Override
  public Optional<GidEntry> boundGid() {
    return Optional.ofNullable(binding).map(bound -> bound.source);
  }

  private GidEntry source(DeviceInfo port, @Nullable InetAddress socket, @Nullable Gid peer) {
    return GidChoice.choose(port.gids(), provider.gidIndex(), socket, peer)
        .orElseThrow(this::noGid);
  }

  private RdmaException noGid() {
    OptionalInt fixed = provider.gidIndex();
    String cure =
        provider.device().portAttribute(provider.port(), PortAttr.GID_TBL_LEN) == 0
            ? "RoCE is switched off on it, or it only represents another function. Switch RoCE on"
                + " (devlink's enable_roce), or open another device"
            : "give its network interface an IP address";
    return new RdmaException(
        Kind.UNAVAILABLE,
        "%s has no GID%s; %s"
            .formatted(provider, fixed.isPresent() ? " at index " + fixed.getAsInt() : "", cure));
  }

  @Override
  public void connect(Route route) {
    QueuePairOptions options = spec.options();
    AddressVector vector = vector(requireNonNull(binding).source, route.peer());
    try (var scratch = new Scratch()) {
      apply(
          enterPartitionOf(route.peer(), new Transition(scratch, "INIT to RTR", IBV_QPS_RTR))
              .set(vector)
              .set(IBV_QP_PATH_MTU, QpAttr.PATH_MTU, Units.mtuCode(route.mtu()))
              .set(IBV_QP_DEST_QPN, QpAttr.DEST_QP_NUM, route.peer().queuePairNumber())
              .set(IBV_QP_RQ_PSN, QpAttr.RQ_PSN, route.peerPsn())
              .asResponder(route.readDepth()));
      apply(
          new Transition(scratch, "RTR to RTS", IBV_QPS_RTS)
              .set(IBV_QP_SQ_PSN, QpAttr.SQ_PSN, route.localPsn())
              .asRequester(options, route.readDepth()));
    }
    LOG.debug("{} of {} is connected: {}", name(), provider.name(), vector);
  }

  @Override
  public ConnectionInfo.Path path() {
    return ConnectionInfo.Path.VERBS;
  }

  private Transition enterPartitionOf(Address peer, Transition transition) {
    if (partition.isEmpty() || requireNonNull(binding).role == Rendezvous.Role.BY_HAND) {
      return transition;
    }
    Partitions.Member agreed = partitions.sharedWith(peer.ticket());
    if (!agreed.equals(partition.get())) {
      partition = Optional.of(agreed);
      transition.set(IBV_QP_PKEY_INDEX, QpAttr.PKEY_INDEX, agreed.index());
    }
    return transition;
  }

  @Override
  public String pathFaults() {
    return "the path is cut or firewalled (RoCE v2 uses UDP port 4791), the GIDs cannot reach each other or mix RoCE v1 and v2 (DeviceOptions.withGidIndex), or a link's MTU is too small (QueuePairOptions.withMtu)";
  }

  @Override
  public String describePath() {
    return partition
        .map(member -> " with partition key " + member + " (QueuePairOptions.withPartitionKey)")
        .orElse("");
  }

  @Override
  public ProviderAddressHandle createAddressHandle(Address peer) {
    Binding bound = requireNonNull(binding);
    // A datagram queue pair may have peers of both families.
    GidEntry source = source(bound.port, bound.source.gid().toInetAddress(), peer.gid());
    AddressVector vector = vector(source, peer);
    try (var scratch = new Scratch()) {
      long attributes = scratch.allocate(AhAttr.STRUCT);
      vector.writeTo(attributes);
      return new AddressHandle(Verbs.createAh(domain, attributes));
    } catch (ErrnoException e) {
      throw Failures.of(
          "create an address handle on " + provider.name(),
          e,
          "; with " + vector + vector.advice(e));
    }
  }

  private AddressVector vector(GidEntry source, Address peer) {
    DeviceInfo port = requireNonNull(binding).port;
    boolean requiresRoutingHeader =
        port.linkLayer() != LinkLayer.INFINIBAND
            || provider.device().requiresRoutingHeader(port.port());
    return AddressVector.of(port, requiresRoutingHeader, source, peer, spec.options());
  }

  @Override
  public void abort() {
    try (var scratch = new Scratch()) {
      apply(new Transition(scratch, "its state to ERR", IBV_QPS_ERR));
    }
    provider.events().lastReceives.await(handle);
  }

  @Override
  public boolean mustFlushBeforeClose() {
    return provider.device().vendor().leavesDanglingCompletions();
  }

  @Override
  public void close() {
    provider.events().forget(handle);
    sends.close();
    receives.close();
    Failures.destroy(provider.events(), "destroy " + name(), () -> Verbs.destroyQp(handle));
  }

  /** Destroys a queue pair on which nothing was posted, without hiding why it was given up. */
  private void discard() {
    try {
      close();
    } catch (RdmaException e) {
      LOG.warn("{}", e.getMessage());
    }
  }

  QueuePairSpec spec() {
    return spec;
  }

  void apply(Transition transition) {
    transition.apply(provider.name(), handle);
  }

  private String name() {
    return "queue pair 0x%06x".formatted(number);
  }
}
