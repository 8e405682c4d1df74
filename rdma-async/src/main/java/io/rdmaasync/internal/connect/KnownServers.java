package io.rdmaasync.internal.connect;

import io.rdmaasync.internal.runtime.SpinLock;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/** What the clients that may fall back to TCP have lately learnt of their servers. */
final class KnownServers {
  static final KnownServers OF_THIS_PROCESS = new KnownServers(Duration.ofMinutes(1));

  private static final int MAX_SERVERS = 4096;

  private sealed interface Fact {}

  /** The server speaks the handshake, for as long as this socket of a connection to it is open. */
  private record Connected(SocketChannel socket) implements Fact {}

  private record Plain(String reason, long sinceNanos) implements Fact {}

  /** How long a server is taken for a plain one before RDMA is tried again. */
  final Duration memory;

  private final SpinLock lock = new SpinLock();
  private final SequencedMap<InetSocketAddress, Fact> facts = new LinkedHashMap<>();

  KnownServers(Duration memory) {
    this.memory = memory;
  }

  /** Returns why RDMA is not worth a try, or null if it is. */
  @Nullable String whyPlain(InetSocketAddress server) {
    try (var _ = lock.hold()) {
      return facts.get(server) instanceof Plain plain
              && System.nanoTime() - plain.sinceNanos() < memory.toNanos()
          ? plain.reason()
          : null;
    }
  }

  /** Returns whether there is a connection over RDMA, so that silence can only be a pause. */
  boolean isConnected(InetSocketAddress server) {
    try (var _ = lock.hold()) {
      return facts.get(server) instanceof Connected connected && connected.socket().isOpen();
    }
  }

  /** Returns false if that was known already. */
  boolean notePlain(InetSocketAddress server, String reason) {
    try (var _ = lock.hold()) {
      boolean isNews = whyPlain(server) == null;
      if (isNews) {
        put(server, new Plain(reason, System.nanoTime()));
      }
      return isNews;
    }
  }

  /** The oldest socket is kept, since a connection that has lasted is the likeliest to go on. */
  void noteConnected(InetSocketAddress server, SocketChannel socket) {
    try (var _ = lock.hold()) {
      if (!isConnected(server)) {
        put(server, new Connected(socket));
      }
    }
  }

  /** Has the next client try RDMA again. */
  void forgetPlain(InetSocketAddress server) {
    try (var _ = lock.hold()) {
      if (facts.get(server) instanceof Plain) {
        facts.remove(server);
      }
    }
  }

  private void put(InetSocketAddress server, Fact fact) {
    facts.putLast(server, fact);
    if (facts.size() > MAX_SERVERS) {
      facts.pollFirstEntry();
    }
  }
}
