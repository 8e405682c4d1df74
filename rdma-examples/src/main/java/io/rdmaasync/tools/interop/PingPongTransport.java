package io.rdmaasync.tools.interop;

import io.rdmaasync.Endpoint;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.Received;
import java.net.InetAddress;
import java.util.concurrent.CompletableFuture;

/** What differs between a pingpong over a connection and one over datagrams. */
interface PingPongTransport {
  /** Returns this end's address. The first call, or {@link #connect}, fixes it. */
  Endpoint endpoint(InetAddress localAddress);

  /** Returns this end's address, of the same kind as the one that the peer has sent. */
  Endpoint endpoint(InetAddress localAddress, Endpoint peer);

  CompletableFuture<?> connect(Endpoint peer);

  CompletableFuture<Void> send(LocalMemory message);

  CompletableFuture<? extends Received> recv(LocalMemory buffer);

  /** Returns the size of a receive buffer. */
  int capacity();

  /** Returns the size of a message. */
  int size(boolean peerIsGo);

  /** Returns the character that the stock tool prints before the GID of its own address. */
  char localSeparator();

  /** Returns the likely causes to name after a time-out. */
  String timeoutAdvice();
}
