package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.QueuePair;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletionStage;

/** One protocol for making connections. {@link Protocols} chooses it. */
public interface Transport {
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

  /** Binds a resolved address, and takes each peer through the reception. */
  Listener listen(InetSocketAddress address, AcceptorCore reception);

  /** Blocks until a connection is established. The address may be unresolved. */
  QueuePair connect(InetSocketAddress address, ConnectionParameters terms, Attempt attempt);
}
