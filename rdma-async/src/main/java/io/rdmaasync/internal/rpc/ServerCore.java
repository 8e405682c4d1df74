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
import io.rdmaasync.internal.runtime.PrintableText;
import io.rdmaasync.internal.runtime.Shortage;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** A server: its acceptor, its connections, and the turns and memory that they share. */
final class ServerCore extends CallEnd {
  static final Logger LOG = LoggerFactory.getLogger(CallServer.class);
  static final LimitedLog WARNINGS = new LimitedLog(LOG, Level.WARN, 10);

  /**
   * Handlers' failures have a limit of their own, so that they do not crowd out the other warnings.
   */
  static final LimitedLog HANDLER_WARNINGS = new LimitedLog(LOG, Level.WARN, 60);

  final CallHandler handler;
  final CallMemory memory;
  final Turns turns;

  private final Acceptor acceptor;
  private final Runnable acceptNext = this::acceptNext;

  /** The connections that are open, or whose handlers still run. */
  private final Set<ServerConnection> connections = new HashSet<>();

  private volatile boolean closedByUser;

  private ServerCore(
      ProtectionDomain domain, Acceptor acceptor, CallOptions options, CallHandler handler) {
    super("call server on " + PrintableText.of(acceptor.localAddress()), domain, options);
    this.acceptor = acceptor;
    this.handler = handler;
    turns = new Turns(options.maxCalls());
    memory = new CallMemory(domain, options.memoryBytes(), WARNINGS);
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
    // This makes close() wait until the port is free. onAbort undoes it.
    server.pin();
    server.attach();
    server.acceptNext();
    return server;
  }

  InetSocketAddress localAddress() {
    return acceptor.localAddress();
  }

  private void acceptNext() {
    BiConsumer<QueuePair, @Nullable Throwable> accepted = this::accepted;
    LibraryThreads.whenDone(acceptor.accept(), accepted);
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
    ServerConnection connection = null;
    try {
      connection = new ServerConnection(this, queuePair);
      try (var _ = lock.hold()) {
        connections.add(connection);
        if (!admit(connection.channel)) {
          connections.remove(connection);
          return;
        }
      }
      connection.start();
    } catch (RuntimeException | Error e) {
      CallChannel.abort(queuePair, e);
      if (connection != null) {
        Shortage.persist(connection.forget);
      }
    }
    LibraryThreads.prompt().execute(acceptNext);
  }

  /** Forgets a connection that has closed, and whose handlers have returned. */
  void forget(ServerConnection connection) {
    try (var _ = lock.hold()) {
      connections.remove(connection);
      closeIfDrained();
    }
  }

  @Override
  void onShutdown() {
    LibraryThreads.prompt().execute(acceptor::close);
    List<ServerConnection> all;
    try (var _ = lock.hold()) {
      all = List.copyOf(connections);
    }
    all.forEach(ServerConnection::refuseFurtherCalls);
  }

  @Override
  boolean hasCalls() {
    return !connections.isEmpty();
  }

  @Override
  protected void onUsersClose() {
    closedByUser = true;
  }

  @Override
  void onAbort(RdmaException cause) {
    List<ServerConnection> all = List.copyOf(connections);
    boolean delivers = closedByUser;
    if (!delivers) {
      abortConnections(cause);
    }
    LibraryThreads.prompt()
        .execute(
            () -> {
              // The port closes first, so that no client comes straight back to this server.
              acceptor.close();
              if (delivers) {
                all.forEach(ServerConnection::closeAfterAnswers);
              }
              memory.close();
              unpin();
            });
  }
}
