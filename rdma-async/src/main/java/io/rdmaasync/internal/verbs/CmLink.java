package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_ADDR_ERROR;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_ADDR_RESOLVED;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_CONNECT_ERROR;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_CONNECT_REQUEST;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_CONNECT_RESPONSE;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_DEVICE_REMOVAL;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_DISCONNECTED;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_ESTABLISHED;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_REJECTED;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_ROUTE_ERROR;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_ROUTE_RESOLVED;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_UNREACHABLE;
import static io.rdmaasync.glue.LibcConstants.ECONNREFUSED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.glue.CmStructs.CmId;
import io.rdmaasync.glue.CmStructs.ConnParam;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Libc;
import io.rdmaasync.glue.RdmaCm;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.internal.provider.ManagedLink;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.QueuePairSpec;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The rdma_cm id of one connection. The queue pair belongs to the provider's own device context, so
 * librdmacm cannot manage it. The id is given only its number, and {@link CmTransitions} moves it
 * through its states.
 */
final class CmLink extends CmEndpoint implements ManagedLink {
  private static final Logger LOG = LoggerFactory.getLogger(CmLink.class);

  /**
   * The reason code with which the peer's kernel rejects a request when nothing listens on the
   * port.
   */
  private static final int INVALID_SERVICE_ID = 8;

  private static final String CHECK_THE_ACCEPTOR =
      "; check that an rdma_cm acceptor listens on that address and port";

  private enum Phase {
    /** The peer has asked, and waits for an answer. */
    ASKED,
    DIALING,
    CONNECTED
  }

  private final InetSocketAddress peer;
  private final CompletableFuture<Boolean> routed = new CompletableFuture<>();
  private final CompletableFuture<Boolean> answered = new CompletableFuture<>();
  private final CompletableFuture<RdmaException> ended = new CompletableFuture<>();
  private volatile Phase phase;

  /** The peer's request or reply. */
  private volatile @Nullable Event peerMessage;

  private volatile @Nullable InetSocketAddress local;
  private volatile int routeMillis;
  private volatile String rejection = "the acceptor was closed";

  private CmLink(VerbsConnectionManager manager, long id, InetSocketAddress peer, Phase phase) {
    super(manager, id);
    this.peer = peer;
    this.phase = phase;
  }

  /** Takes over the new id of a request, and returns it unless it has had to be rejected. */
  static Optional<ManagedLink> requested(VerbsConnectionManager manager, Event request) {
    InetSocketAddress peer = SocketAddresses.read(CmId.DST_STORAGE.at(request.id()));
    var link = new CmLink(manager, request.id(), peer, Phase.ASKED);
    link.peerMessage = request;
    link.local = SocketAddresses.read(CmId.SRC_STORAGE.at(request.id()));
    Optional<String> other = link.otherPort();
    if (!manager.adopt(link)) {
      return Optional.empty();
    }
    other.ifPresent(
        port -> link.close("this address is on " + port + ", but the acceptor on " + manager));
    return other.isEmpty() ? Optional.of(link) : Optional.empty();
  }

  static CmLink dial(
      VerbsConnectionManager manager,
      InetSocketAddress address,
      QueuePairOptions options,
      Duration timeout) {
    PortAddresses own = manager.addresses();
    var peer = new InetSocketAddress(own.destination(address.getAddress()), address.getPort());
    Optional<InetAddress> source = own.source(peer);
    CmLink link = manager.create(id -> new CmLink(manager, id, peer, Phase.DIALING));
    link.routeMillis = Math.clamp(timeout.toMillis(), 1, Integer.MAX_VALUE);
    link.step(
        scratch -> {
          link.setTrafficClass(scratch, options);
          long from =
              source.isEmpty()
                  ? 0
                  : SocketAddresses.write(scratch, new InetSocketAddress(source.get(), 0));
          RdmaCm.resolveAddr(link.id, from, SocketAddresses.write(scratch, peer), link.routeMillis);
        });
    return link;
  }

  /** Takes a step towards the route, whose failure ends the link. */
  private void step(Action action) {
    try {
      act(action);
    } catch (ErrnoException e) {
      end(noRoute(e.getMessage()));
    } catch (RdmaException e) {
      end(e);
    }
  }

  private void findRoute(Scratch scratch) throws ErrnoException {
    Optional<String> other = otherPort();
    if (other.isPresent()) {
      throw new RdmaException(
          Kind.UNREACHABLE,
          "the route leads through %s, not %s; open that device".formatted(other.get(), manager));
    }
    local = SocketAddresses.read(CmId.SRC_STORAGE.at(id));
    RdmaCm.resolveRoute(id, routeMillis);
  }

  @Override
  void onEvent(Event event) {
    switch (event.type()) {
      // This takes the id's lock, which is safe here: no slow call is made on an id before it has a
      // route.
      case RDMA_CM_EVENT_ADDR_RESOLVED -> step(this::findRoute);
      case RDMA_CM_EVENT_ROUTE_RESOLVED -> routed.complete(true);
      case RDMA_CM_EVENT_CONNECT_RESPONSE, RDMA_CM_EVENT_ESTABLISHED -> {
        if (peerMessage == null) {
          peerMessage = event;
        }
        answered.complete(true);
      }
      case RDMA_CM_EVENT_ADDR_ERROR, RDMA_CM_EVENT_ROUTE_ERROR -> end(noRoute(statusOf(event)));
      case RDMA_CM_EVENT_UNREACHABLE, RDMA_CM_EVENT_CONNECT_ERROR ->
          end(
              Kind.UNREACHABLE,
              "rdma_cm could not connect: " + statusOf(event) + CHECK_THE_ACCEPTOR);
      case RDMA_CM_EVENT_REJECTED -> rejected(event);
      case RDMA_CM_EVENT_DISCONNECTED ->
          end(
              Kind.PEER_LOST,
              "the peer disconnected; rdma_cm does not say whether it closed, failed or died");
      case RDMA_CM_EVENT_DEVICE_REMOVAL -> end(Kind.DEVICE, manager + " was removed");
      default -> LOG.debug("Ignoring rdma_cm event {}", event.type());
    }
  }

  private void rejected(Event event) {
    // InfiniBand pads the text with zeros.
    String reason = new String(event.data(), UTF_8).replace("\0", "");
    if (!reason.isEmpty()) {
      end(Kind.REJECTED, "the peer refused: " + reason);
    } else if (event.status() == INVALID_SERVICE_ID || event.status() == -ECONNREFUSED) {
      end(Kind.UNREACHABLE, "the connection was refused" + CHECK_THE_ACCEPTOR);
    } else {
      end(Kind.REJECTED, "the peer refused or gave up, with " + statusOf(event));
    }
  }

  private static String statusOf(Event event) {
    return event.status() < 0 ? Libc.describe(-event.status()) : "reason " + event.status();
  }

  private RdmaException noRoute(String error) {
    return new RdmaException(
        Kind.UNREACHABLE,
        "rdma_cm found no route from %s (%s); give the address of the peer's RDMA interface"
            .formatted(manager, error));
  }

  private void end(Kind kind, String message) {
    end(new RdmaException(kind, message));
  }

  private void end(RdmaException cause) {
    ended.complete(cause);
    routed.completeExceptionally(cause);
    answered.completeExceptionally(cause);
  }

  @Override
  public void request(ProviderQueuePair queuePair, byte[] data) {
    var own = (VerbsQueuePair) queuePair;
    int depth = manager.readDepth(own.spec().options());
    try {
      act(scratch -> RdmaCm.connect(id, parameters(scratch, own, data, depth, depth)));
    } catch (ErrnoException e) {
      throw new RdmaException(Kind.UNREACHABLE, e.getMessage() + CHECK_THE_ACCEPTOR);
    }
  }

  @Override
  public Ends confirm(ProviderQueuePair queuePair) {
    try {
      return call(
          scratch -> {
            Ends ends = transitions(scratch, (VerbsQueuePair) queuePair).ready(false);
            // iWARP has no third message.
            if (!manager.isIwarp()) {
              RdmaCm.establish(id);
            }
            phase = Phase.CONNECTED;
            return ends;
          });
    } catch (ErrnoException e) {
      throw gaveUp(e);
    }
  }

  @Override
  public Ends accept(ProviderQueuePair queuePair, byte[] data) {
    var own = (VerbsQueuePair) queuePair;
    try {
      return call(
          scratch -> {
            CmTransitions transitions = transitions(scratch, own);
            Ends ends = transitions.ready(true);
            phase = Phase.CONNECTED;
            RdmaCm.accept(
                id, parameters(scratch, own, data, transitions.serves(), transitions.starts()));
            return ends;
          });
    } catch (ErrnoException e) {
      throw gaveUp(e);
    }
  }

  private static RdmaException gaveUp(ErrnoException e) {
    return new RdmaException(
        Kind.PEER_LOST, "the peer seems to have given the connection up: " + e.getMessage());
  }

  private CmTransitions transitions(Scratch scratch, VerbsQueuePair queuePair) {
    Event peers = requireNonNull(peerMessage);
    int own = manager.readDepth(queuePair.spec().options());
    if (!manager.isIwarp()) {
      int serves = Math.min(own, peers.responderResources());
      return new CmTransitions(
          scratch, this, queuePair, serves, Math.min(own, peers.initiatorDepth()));
    }
    int depth = Math.min(own, iwarpReadDepth(peers));
    return new CmTransitions(scratch, this, queuePair, depth, depth);
  }

  /** Returns the read depth that an iWARP peer allows. A figure that a driver leaves out is 0. */
  private int iwarpReadDepth(Event peers) {
    boolean isRequest = peers.type() == RDMA_CM_EVENT_CONNECT_REQUEST;
    if (isRequest && manager.vendor() == Vendor.INTEL) {
      return peers.initiatorDepth();
    }
    if (!isRequest && manager.vendor() == Vendor.ALIBABA) {
      return Integer.MAX_VALUE; // its replies have neither figure
    }
    // Drivers differ in which of the two they report as which.
    return Math.min(peers.responderResources(), peers.initiatorDepth());
  }

  private static long parameters(
      Scratch scratch, VerbsQueuePair queuePair, byte[] data, int serves, int starts) {
    QueuePairSpec spec = queuePair.spec();
    long parameters = scratch.allocate(ConnParam.STRUCT);
    ConnParam.PRIVATE_DATA.setLong(parameters, data.length == 0 ? 0 : scratch.copyOf(data));
    ConnParam.PRIVATE_DATA_LEN.setInt(parameters, data.length);
    ConnParam.RESPONDER_RESOURCES.setInt(parameters, serves);
    ConnParam.INITIATOR_DEPTH.setInt(parameters, starts);
    ConnParam.RETRY_COUNT.setInt(parameters, spec.options().retryCount());
    ConnParam.RNR_RETRY_COUNT.setInt(parameters, spec.options().rnrRetryCount());
    ConnParam.SRQ.setInt(parameters, spec.sharedQueue() == null ? 0 : 1);
    ConnParam.QP_NUM.setInt(parameters, queuePair.number());
    return parameters;
  }

  @Override
  public InetSocketAddress peer() {
    return peer;
  }

  @Override
  public InetSocketAddress local() {
    return requireNonNull(local);
  }

  @Override
  public byte[] peerData() {
    return requireNonNull(peerMessage).data();
  }

  @Override
  public CompletionStage<?> routed() {
    return routed;
  }

  @Override
  public CompletionStage<?> answered() {
    return answered;
  }

  @Override
  public CompletionStage<RdmaException> ended() {
    return ended;
  }

  @Override
  public void close(String reason) {
    rejection = reason;
    var _ = destroy();
  }

  @Override
  void beforeDestroy() {
    end(Kind.CLOSED, "the rdma_cm connection was closed");
    try (var scratch = new Scratch()) {
      if (phase == Phase.CONNECTED) {
        RdmaCm.disconnect(id);
      } else if (phase == Phase.ASKED) {
        // The encoder stops before a character that does not fit.
        var text = ByteBuffer.allocate(manager.rejectionBytes());
        UTF_8.newEncoder().encode(CharBuffer.wrap(rejection), text, true);
        RdmaCm.reject(id, scratch.copyOf(text.array()), text.position());
      }
    } catch (ErrnoException e) {
      LOG.debug("The peer had gone already: {}", e.getMessage());
    }
  }
}
