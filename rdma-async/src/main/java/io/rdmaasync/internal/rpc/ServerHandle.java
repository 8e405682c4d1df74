package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.CallHandler;
import io.rdmaasync.CallOptions;
import io.rdmaasync.CallServer;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.Handle;
import io.rdmaasync.internal.runtime.StackRoom;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** What the user holds of a server. */
public final class ServerHandle extends Handle<ServerCore> implements CallServer {
  private ServerHandle(ServerCore core) {
    super(core);
  }

  public static CallServer bind(
      ProtectionDomain domain,
      InetSocketAddress address,
      CallOptions options,
      CallHandler handler) {
    StackRoom.forNestedCalls();
    requireNonNull(options, "options");
    requireNonNull(handler, "handler");
    return new ServerHandle(ServerCore.bind(domain, address, options, handler));
  }

  @Override
  public InetSocketAddress localAddress() {
    return resource.localAddress();
  }

  @Override
  public CompletableFuture<Void> shutdown(Duration timeout) {
    return resource.shutdown(timeout);
  }

  @Override
  public CompletableFuture<RdmaException> closed() {
    return resource.closed();
  }
}
