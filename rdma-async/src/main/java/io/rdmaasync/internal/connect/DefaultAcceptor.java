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
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;

/** The user's handle on an acceptor of any protocol. Nothing else refers to it. */
public final class DefaultAcceptor implements Acceptor {
  private final AcceptorCore reception;
  private final InetSocketAddress localAddress;
  private final DomainCloseHook attachment;
  private final CompletableFuture<Boolean> stopped = new RdmaFuture<>();

  private DefaultAcceptor(
      ProtectionDomain domain, AcceptorCore reception, Transport.Listener listener) {
    this.reception = reception;
    this.localAddress = listener.localAddress();
    var done = stopped;
    Runnable stop =
        () ->
            LibraryThreads.whenDone(
                reception.close().runAfterBoth(listener.close(), () -> {}),
                (_, _) -> done.complete(true));
    try {
      this.attachment =
          DomainCloseHook.to(domain, this, "acceptor on " + ErrorText.of(localAddress), stop);
    } catch (RuntimeException e) {
      stop.run();
      throw e;
    }
  }

  public static Acceptor bind(
      ProtectionDomain domain, InetSocketAddress address, ConnectionOptions options) {
    Transport transport = Protocols.choose(domain.device().info(), options);
    var resolved =
        address.isUnresolved()
            ? new InetSocketAddress(address.getHostString(), address.getPort())
            : address;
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
}
