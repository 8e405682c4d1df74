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

  /** Returns this end's address for a peer that has spoken first. */
  Endpoint endpoint(InetAddress localAddress, Endpoint peer);

  CompletableFuture<?> connect(Endpoint peer);

  CompletableFuture<Void> send(LocalMemory message);

  CompletableFuture<? extends Received> recv(LocalMemory buffer);

  /** Returns the size of a receive buffer. */
  int capacity();

  /** Returns the size of a message. */
  int size(boolean peerIsGo);

  /** Returns the stock tool's mark between the PSN and the GID of its own address. */
  char localSeparator();

  /** Returns the likely reasons why no message came. */
  String timeoutAdvice();
}
