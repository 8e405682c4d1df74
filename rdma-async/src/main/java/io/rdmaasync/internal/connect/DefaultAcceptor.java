package io.rdmaasync.internal.connect;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.base.LibraryThreads;
import io.rdmaasync.internal.base.RdmaFuture;
import io.rdmaasync.internal.engine.DomainCloseHook;
import io.rdmaasync.internal.provider.Descriptors;
import io.rdmaasync.internal.provider.Shortage;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The user's handle on an acceptor of any protocol. Nothing else refers to it. */
public final class DefaultAcceptor implements Acceptor {
  private static final Descriptors.FirstUse FIRST_BIND = new Descriptors.FirstUse();

  private final AcceptorCore reception;
  private final InetSocketAddress localAddress;
  private final DomainCloseHook attachment;
  private final CompletableFuture<Boolean> stopped = new RdmaFuture<>();

  private DefaultAcceptor(
      ProtectionDomain domain, AcceptorCore reception, Transport.Listener listener) {
    this.reception = reception;
    this.localAddress = listener.localAddress();
    var stop = new Stop(reception, listener, stopped);
    try {
      this.attachment =
          DomainCloseHook.to(domain, this, "acceptor on " + ErrorText.of(localAddress), stop);
    } catch (RuntimeException | Error e) {
      var _ = stop.get();
      throw e;
    }
  }

  public static Acceptor bind(
      ProtectionDomain domain, InetSocketAddress address, ConnectionOptions options) {
    FIRST_BIND.check();
    Transport transport = Protocols.choose(domain.device().info(), options);
    var resolved = address;
    if (address.isUnresolved()) {
      Dialer.prepareLookUp();
      resolved = new InetSocketAddress(address.getHostString(), address.getPort());
    }
    if (resolved.isUnresolved()) {
      throw new RdmaException(
          Kind.UNREACHABLE, "cannot listen on " + ErrorText.of(address) + ": unknown host");
    }
    var reception = new AcceptorCore(new ConnectionParameters(domain, options));
    return new DefaultAcceptor(domain, reception, transport.listen(resolved, reception));
  }

  @Override
  public CompletableFuture<QueuePair> accept() {
    return reception.accept();
  }

  @Override
  public InetSocketAddress localAddress() {
    return localAddress;
  }

  @Override
  public void close() {
    attachment.close();
    Shortage.awaitHeap();
    try {
      stopped.join();
    } catch (IllegalStateException _) {
      // A poller may not wait, and the acceptor stops without it.
    }
  }

  @Override
  public String toString() {
    return "Acceptor on " + ErrorText.of(localAddress);
  }

  /** Stops an acceptor. It is safe to repeat, and does not refer to the user's handle. */
  private static final class Stop implements Supplier<CompletionStage<?>> {
    private final AcceptorCore reception;
    private final Transport.Listener listener;
    private final CompletableFuture<Boolean> stopped;
    private @Nullable CompletionStage<?> portIsFree;

    Stop(AcceptorCore reception, Transport.Listener listener, CompletableFuture<Boolean> stopped) {
      this.reception = reception;
      this.listener = listener;
      this.stopped = stopped;
    }

    /** Returns a stage that finishes when the port can be bound again. */
    @Override
    public CompletionStage<?> get() {
      CompletableFuture<Void> emptied = reception.close();
      if (portIsFree == null) {
        portIsFree = listener.close();
      }
      LibraryThreads.whenDone(
          emptied.runAfterBoth(portIsFree, () -> {}), (_, _) -> stopped.complete(true));
      return portIsFree;
    }
  }
}
