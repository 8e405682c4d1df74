package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.engine.DomainCloseHook;
import io.rdmaasync.internal.runtime.Descriptors;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.PrintableText;
import io.rdmaasync.internal.runtime.RdmaFuture;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A bound address and its accept queue, behind an {@code Acceptor} or a Netty server channel. It
 * does not refer to that handle. Binding may block, and nothing else does.
 *
 * @param <T> what a caller is given of a connection
 */
public final class OpenAcceptor<T> {
  private static final Descriptors.FirstUse FIRST_BIND = new Descriptors.FirstUse();

  private final AcceptQueue<T> queue;
  final AcceptorCore core;
  private final Transport.Listener listener;
  private final CompletableFuture<Boolean> stopped = new RdmaFuture<>();
  private @Nullable DomainCloseHook closeHook;
  private @Nullable CompletionStage<?> portIsFree;

  OpenAcceptor(
      Supplier<ProtectionDomain> domain,
      InetSocketAddress address,
      ConnectionOptions options,
      Function<Established, T> view,
      Server server) {
    this.queue = new AcceptQueue<>(options.maxUnaccepted(), view);
    this.core = new AcceptorCore(domain, options, queue);
    this.listener = server.listen(resolve(address), core);
  }

  /** Listens for RDMA connections alone. Call {@link #attach} next. */
  public static <T> OpenAcceptor<T> bind(
      ProtectionDomain domain,
      InetSocketAddress address,
      ConnectionOptions options,
      Function<Established, T> view) {
    FIRST_BIND.check();
    Transport transport = Protocols.choose(domain.device().info(), options);
    return new OpenAcceptor<>(() -> domain, address, options, view, transport);
  }

  /** Does {@link #bind} on a port that other listeners may have too. */
  public static OpenAcceptor<Established> bindReusingPort(
      ProtectionDomain domain, InetSocketAddress address, ConnectionOptions options) {
    FIRST_BIND.check();
    if (!(Protocols.choose(domain.device().info(), options) instanceof NativeTransport)) {
      throw new IllegalArgumentException(
          "servers can share a port only under Protocol.NATIVE, which iWARP lacks; leave SO_REUSEPORT out");
    }
    return new OpenAcceptor<>(
        () -> domain, address, options, Function.identity(), new NativeTransport(true));
  }

  /**
   * Listens for RDMA connections and for plain TCP ones. Call {@link #attach} next.
   *
   * @param silence how long a peer may say nothing before it is taken for a plain one
   * @param peers the peers that may use RDMA, or null for all
   */
  public static OpenAcceptor<Established> bindWithFallback(
      ProtectionDomain domain,
      InetSocketAddress address,
      ConnectionOptions options,
      Duration silence,
      @Nullable PeerList peers,
      boolean reusesPort) {
    FIRST_BIND.check();
    TcpFallback.check(options);
    if (!(Protocols.choose(domain.device().info(), options) instanceof NativeTransport)) {
      throw new IllegalArgumentException(
          "a server can share its port with plain TCP only under Protocol.NATIVE, which iWARP lacks; leave TCP_FALLBACK and the property io.rdmaasync.peers out, and serve TCP on another port");
    }
    return new OpenAcceptor<>(
        () -> domain,
        address,
        options,
        Function.identity(),
        new TcpFallback(silence, peers, reusesPort));
  }

  /** Listens for plain TCP connections, and tells RDMA peers that there is no device. */
  public static OpenAcceptor<Established> bindWithoutDevice(
      InetSocketAddress address,
      ConnectionOptions options,
      Duration silence,
      @Nullable PeerList peers,
      boolean reusesPort) {
    FIRST_BIND.check();
    TcpFallback.check(options);
    Supplier<ProtectionDomain> none =
        () -> {
          throw new RdmaException(
              Kind.REJECTED,
              "the acceptor has no RDMA device, and takes only plain TCP; a Netty client goes on to that with TCP_FALLBACK");
        };
    return new OpenAcceptor<>(
        none, address, options, Function.identity(), new TcpFallback(silence, peers, reusesPort));
  }

  private static InetSocketAddress resolve(InetSocketAddress address) {
    if (!address.isUnresolved()) {
      return address;
    }
    Dialer.prepareLookUp();
    var resolved = new InetSocketAddress(address.getHostString(), address.getPort());
    if (resolved.isUnresolved()) {
      throw new RdmaException(
          Kind.UNREACHABLE, "cannot listen on " + PrintableText.of(address) + ": unknown host");
    }
    return resolved;
  }

  /**
   * Makes the acceptor close with the domain, and logs a warning if the handle is dropped before it
   * is closed.
   */
  public void attach(ProtectionDomain domain, Object handle) {
    try {
      closeHook =
          DomainCloseHook.to(
              domain, handle, "acceptor on " + PrintableText.of(localAddress()), this::stop);
    } catch (RuntimeException | Error e) {
      var _ = stop(AcceptQueue.closedError());
      throw e;
    }
  }

  /** Yields the next connection, and fails once this is closed. Cancelling loses none. */
  public CompletableFuture<T> accept() {
    return queue.take(() -> "accept on " + PrintableText.of(localAddress()));
  }

  public InetSocketAddress localAddress() {
    return listener.localAddress();
  }

  /** Begins to close. */
  public void close() {
    if (closeHook == null) {
      var _ = stop(AcceptQueue.closedError());
    } else {
      closeHook.close();
    }
  }

  /** Finishes when the port is free, and the connections that nobody took are closed. */
  public CompletableFuture<?> stopped() {
    return stopped;
  }

  /** Returns a stage that finishes when the port can be bound again. It is safe to repeat. */
  private CompletionStage<?> stop(RdmaException cause) {
    CompletableFuture<Void> emptied = core.close(cause);
    if (portIsFree == null) {
      portIsFree = listener.close();
    }
    LibraryThreads.whenDone(
        emptied.runAfterBoth(portIsFree, () -> {}), (_, _) -> stopped.complete(true));
    return portIsFree;
  }
}
