package io.rdmaasync.internal.connect;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.internal.runtime.PrintableText;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.StackRoom;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;

/**
 * The user's handle on an acceptor of any protocol. The library keeps no reference to it, so it can
 * warn if the user drops it without closing it.
 */
public final class DefaultAcceptor implements Acceptor {
  private final OpenAcceptor<QueuePair> acceptor;

  private DefaultAcceptor(OpenAcceptor<QueuePair> acceptor) {
    this.acceptor = acceptor;
  }

  public static Acceptor bind(
      ProtectionDomain domain, InetSocketAddress address, ConnectionOptions options) {
    StackRoom.forNestedCalls();
    var handle =
        new DefaultAcceptor(
            OpenAcceptor.bind(
                domain, address, options, made -> ((Established.Rdma) made).queuePair()));
    handle.acceptor.attach(domain, handle);
    return handle;
  }

  @Override
  public CompletableFuture<QueuePair> accept() {
    StackRoom.forNestedCalls();
    return acceptor.accept();
  }

  @Override
  public CompletableFuture<Void> serve(Handler handler) {
    StackRoom.forCall();
    return AcceptLoop.start(this, requireNonNull(handler, "handler"));
  }

  @Override
  public InetSocketAddress localAddress() {
    return acceptor.localAddress();
  }

  @Override
  public void close() {
    StackRoom.forNestedCalls();
    acceptor.close();
    Shortage.awaitHeap();
    try {
      acceptor.stopped().join();
    } catch (IllegalStateException _) {
      // A poller's thread may not wait. The acceptor still stops, in the background.
    }
  }

  @Override
  public String toString() {
    return "Acceptor on " + PrintableText.of(localAddress());
  }
}
