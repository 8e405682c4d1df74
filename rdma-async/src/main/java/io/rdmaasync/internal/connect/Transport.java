package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletionStage;

/** One protocol for making connections. {@link Protocols} chooses it. */
public interface Transport extends Server {
  /** A bound address. */
  interface Listener {
    InetSocketAddress localAddress();

    /**
     * Stops listening, without blocking; established connections go on. The stage finishes when the
     * port is free. Called once.
     */
    CompletionStage<?> close();
  }

  /** Throws {@link IllegalArgumentException}, by name, for an option that it cannot honour. */
  void check(ConnectionOptions options);

  /** Blocks until a connection is established. The address may be unresolved. */
  Established.Rdma connect(
      InetSocketAddress address, ConnectionParameters parameters, Attempt attempt);
}
