package io.rdmaasync.internal.rpc;

import io.rdmaasync.Acceptor;
import io.rdmaasync.CallHandler;
import io.rdmaasync.CallOptions;
import io.rdmaasync.CallServer;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.LimitedLog;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** A server: its acceptor, its connections, and the workers and memory that they share. */
final class ServerCore extends CallEnd {
  static final Logger LOG = LoggerFactory.getLogger(CallServer.class);
  static final LimitedLog WARNINGS = new LimitedLog(LOG, Level.WARN, 10);

  final CallHandler handler;
  final Workers workers;
  final ServerMemory memory;

  private final Acceptor acceptor;
  private final Set<ServerConnection> connections = new HashSet<>();

  private ServerCore(
      ProtectionDomain domain, Acceptor acceptor, CallOptions options, CallHandler handler) {
    super("call server on " + text(acceptor.localAddress()), domain, options);
    this.acceptor = acceptor;
    this.handler = handler;
    workers = new Workers(this);
    memory = new ServerMemory(domain, options);
  }

  static ServerCore bind(
      ProtectionDomain domain,
      InetSocketAddress address,
      CallOptions options,
      CallHandler handler) {
    // Only a client that asks without reading its answers can fill this, and is then dropped.
    int backlog =
        CallChannel.SENDS_PER_CALL * options.maxCallsPerConnection() + CallChannel.MAX_FRAMES;
    Acceptor acceptor =
        Acceptor.bind(domain, address, CallChannel.connectionOptions(options, backlog));
    var server = new ServerCore(domain, acceptor, options, handler);
    // Dropped once the port is free, and the memory too unless a handler has it.
    server.pin();
    server.attach();
    server.acceptNext();
    return server;
  }

  InetSocketAddress localAddress() {
    return acceptor.localAddress();
  }

  private void acceptNext() {
    LibraryThreads.whenDone(acceptor.accept(), this::accepted);
  }

  private void accepted(QueuePair queuePair, @Nullable Throwable error) {
    if (error != null) {
      try (var _ = lock.hold()) {
        if (!isShuttingDown() && error instanceof RdmaException cause) {
          beginClose(cause);
        }
      }
      return;
    }
    var connection = new ServerConnection(this, queuePair);
    try (var _ = lock.hold()) {
      if (!admit(connection.channel)) {
        return;
      }
      connections.add(connection);
      connection.expectGreeting();
      if (isShuttingDown()) {
        connection.refuseFurtherCalls();
      }
    }
    connection.channel.start();
    LibraryThreads.prompt().execute(this::acceptNext);
  }

  void remove(ServerConnection connection) {
    connections.remove(connection);
    remove(connection.channel);
  }

  @Override
  void onShutdown() {
    LibraryThreads.prompt().execute(acceptor::close);
    List.copyOf(connections).forEach(ServerConnection::refuseFurtherCalls);
  }

  @Override
  boolean hasCalls() {
    return workers.running() > 0;
  }

  @Override
  void onAbort(RdmaException cause) {
    workers.stop();
    // A handler that still runs may be reading its request, so the last one frees the memory.
    boolean memoryInUse = hasCalls();
    LibraryThreads.prompt()
        .execute(
            () -> {
              acceptor.close();
              if (!memoryInUse) {
                memory.close();
              }
              unpin();
            });
  }
}
