package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_CONNECT_REQUEST;
import static io.rdmaasync.glue.CmConstants.RDMA_CM_EVENT_DEVICE_REMOVAL;
import static io.rdmaasync.glue.CmConstants.RDMA_OPTION_ID_AFONLY;
import static io.rdmaasync.glue.CmConstants.RDMA_OPTION_ID_REUSEADDR;
import static io.rdmaasync.glue.LibcConstants.EADDRINUSE;

import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.glue.CmStructs.CmId;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.RdmaCm;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.internal.provider.ConnectionManager;
import io.rdmaasync.internal.provider.ManagedLink;
import io.rdmaasync.internal.runtime.PrintableText;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Listens on an address. A wildcard takes several ids: one for IPv4, and one or more for IPv6. */
final class CmListener implements ConnectionManager.Listener {
  private static final Logger LOG = LoggerFactory.getLogger(CmListener.class);

  /** iWARP needs the TCP port too, which rdma_cm does not look at when it picks a free one. */
  private static final int TRIES_FOR_A_FREE_PORT = 5;

  private static final byte[] ON =
      ByteBuffer.allocate(Integer.BYTES).order(ByteOrder.nativeOrder()).putInt(1).array();

  private final VerbsConnectionManager manager;
  private final QueuePairOptions options;
  private final int backlog;
  private final Consumer<ManagedLink> requests;
  private final List<Id> ids = new ArrayList<>();
  private final InetSocketAddress localAddress;

  CmListener(
      VerbsConnectionManager manager,
      InetSocketAddress address,
      QueuePairOptions options,
      int backlog,
      Consumer<ManagedLink> requests) {
    this.manager = manager;
    this.options = options;
    this.backlog = backlog;
    this.requests = requests;
    PortAddresses own = manager.addresses();
    InetAddress host = address.getAddress();
    if (own.isUnusableLoopback(host)) {
      throw cannotListen(
          address, "rdma_cm does not work over loopback. Use the device's address: " + own);
    }
    var first =
        host.isAnyLocalAddress()
            ? new InetSocketAddress(InetAddress.ofLiteral("0.0.0.0"), address.getPort())
            : address;
    localAddress = new InetSocketAddress(host, listenFirst(first, own));
    if (host.isAnyLocalAddress()) {
      // On iWARP the two wildcards would be TCP sockets that collide.
      for (InetAddress six :
          manager.isIwarp() ? own.ipv6() : List.of(InetAddress.ofLiteral("::"))) {
        try {
          listen(new InetSocketAddress(six, localAddress.getPort()));
        } catch (ErrnoException | RdmaException e) {
          LOG.debug("Not listening on {}: {}", six, e.getMessage());
        }
      }
    }
  }

  private int listenFirst(InetSocketAddress address, PortAddresses own) {
    for (int tries = 1; ; tries++) {
      try {
        return listen(address);
      } catch (ErrnoException e) {
        if (e.errno() != EADDRINUSE) {
          throw cannotListen(address, e.getMessage() + ". Use the device's address: " + own);
        }
        if (address.getPort() != 0 || tries == TRIES_FOR_A_FREE_PORT) {
          throw cannotListen(address, e.getMessage() + ". Choose another port");
        }
      }
    }
  }

  /** Returns the port. */
  private int listen(InetSocketAddress address) throws ErrnoException {
    Id listener = manager.create(id -> new Id(id));
    try {
      int port = listener.call(scratch -> listener.listen(scratch, address));
      ids.add(listener);
      return port;
    } catch (ErrnoException | RuntimeException e) {
      var _ = listener.destroy();
      throw e;
    }
  }

  private static RdmaException cannotListen(InetSocketAddress address, String why) {
    return new RdmaException(
        Kind.UNREACHABLE, "cannot listen on " + PrintableText.of(address) + ": " + why);
  }

  @Override
  public InetSocketAddress localAddress() {
    return localAddress;
  }

  @Override
  public CompletionStage<?> close() {
    return CompletableFuture.allOf(
        ids.stream().map(Id::destroy).toArray(CompletableFuture<?>[]::new));
  }

  private final class Id extends CmEndpoint {
    Id(long id) {
      super(CmListener.this.manager, id);
    }

    int listen(Scratch scratch, InetSocketAddress address) throws ErrnoException {
      // Without this, connections that outlive an acceptor would keep the next one from binding its
      // port.
      setOption(scratch, RDMA_OPTION_ID_REUSEADDR, ON);
      if (address.getAddress() instanceof Inet6Address) {
        setOption(scratch, RDMA_OPTION_ID_AFONLY, ON);
      }
      setTrafficClass(scratch, options);
      RdmaCm.bindAddr(id, SocketAddresses.write(scratch, address));
      Optional<String> other = otherPort();
      if (other.isPresent()) {
        throw cannotListen(
            address,
            "the address is on %s, not on %s; open the device by that address"
                .formatted(other.get(), manager));
      }
      RdmaCm.listen(id, backlog);
      return SocketAddresses.read(CmId.SRC_STORAGE.at(id)).getPort();
    }

    @Override
    void onEvent(Event event) {
      if (event.type() == RDMA_CM_EVENT_CONNECT_REQUEST) {
        CmLink.requested(manager, event).ifPresent(requests);
      } else if (event.type() == RDMA_CM_EVENT_DEVICE_REMOVAL) {
        LOG.warn("{} was removed, so its acceptor gets no more connections", manager);
      }
    }
  }
}
