package io.rdmaasync.internal.connect;

import java.net.InetSocketAddress;

/** The accepting side of a {@link Transport}, or of the {@link TcpFallback}. */
interface Server {
  /** Binds a resolved address, and takes each peer through the steps of {@link AcceptorCore}. */
  Transport.Listener listen(InetSocketAddress address, AcceptorCore acceptor);
}
