package io.rdmaasync.tools.peer;

import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.report.Fields;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntPredicate;

/**
 * The TCP connections of one trial. The server listens on a free port of the control connection's
 * address, and admits only the peer that was told its random token.
 */
public final class PlainSockets implements AutoCloseable {
  private static final int CONNECT_MILLIS = 10_000;

  /** A client sends its tag at once, so a silent connection is a stranger's, and is dropped. */
  private static final int TAG_MILLIS = 3000;

  private final Session session;
  private final List<SocketChannel> channels = new CopyOnWriteArrayList<>();
  private final List<PlainSocket> sockets = new ArrayList<>();

  /** Creates a set that has no connection yet. */
  public PlainSockets(Session session) {
    this.session = session;
  }

  /**
   * Connects sockets to the peer, which must ask for as many, and returns them in the same order on
   * both ends.
   *
   * @param streamsIn says of a socket's index whether this end only receives on it
   * @param noDelay whether a small write leaves at once, and does not wait for more
   */
  public List<PlainSocket> open(
      Peer peer, int count, long size, IntPredicate streamsIn, boolean noDelay) throws IOException {
    int first = sockets.size();
    for (SocketChannel channel : session.server() ? accept(peer, count) : connect(peer, count)) {
      channel.setOption(StandardSocketOptions.TCP_NODELAY, noDelay);
      sockets.add(new PlainSocket(channel, size, streamsIn.test(sockets.size() - first)));
    }
    return List.copyOf(sockets.subList(first, sockets.size()));
  }

  private List<SocketChannel> accept(Peer peer, int count) throws IOException {
    long token = ConnectionTag.newToken();
    try (var listener = ServerSocketChannel.open()) {
      listener.bind(new InetSocketAddress(peer.opener.address().getAddress(), 0), count);
      peer.send(
          "sockets",
          new Fields().put("port", listener.socket().getLocalPort()).put("token", token));
      return peer.await(Tasks.start("accept", () -> admit(listener, token, count)));
    }
  }

  /**
   * The client connects one socket after the other, but they need not be accepted in that order.
   */
  private List<SocketChannel> admit(ServerSocketChannel listener, long token, int count)
      throws IOException {
    var admitted = new TreeMap<Integer, SocketChannel>();
    while (admitted.size() < count) {
      SocketChannel channel = listener.accept();
      var tag =
          tagOf(channel)
              .filter(sent -> sent.token() == token && sent.index() >= 0 && sent.index() < count);
      if (tag.isPresent() && admitted.putIfAbsent(tag.get().index(), channel) == null) {
        channels.add(channel);
      } else {
        channel.close();
      }
    }
    return List.copyOf(admitted.values());
  }

  private static Optional<ConnectionTag> tagOf(SocketChannel channel) {
    try {
      channel.socket().setSoTimeout(TAG_MILLIS);
      return ConnectionTag.fromBytes(
          channel.socket().getInputStream().readNBytes(ConnectionTag.BYTES));
    } catch (IOException stranger) {
      return Optional.empty();
    }
  }

  private List<SocketChannel> connect(Peer peer, int count) throws IOException {
    Fields told = peer.receive("sockets");
    var server =
        new InetSocketAddress(
            peer.opener.address().getAddress(), (int) told.integer("port", 1, 65535));
    for (int index = 0; index < count; index++) {
      SocketChannel channel = SocketChannel.open();
      channels.add(channel);
      try {
        channel.socket().connect(server, CONNECT_MILLIS);
        channel.write(ByteBuffer.wrap(new ConnectionTag(told.count("token"), index).toBytes()));
      } catch (IOException e) {
        throw ToolException.failed(
            "--compare-tcp cannot connect to %s (%s). The server takes a free TCP port for it, which a firewall must let through"
                .formatted(TextFormat.address(server), e.getMessage()));
      }
    }
    return channels;
  }

  @Override
  public void close() {
    sockets.forEach(PlainSocket::close);
    for (SocketChannel channel : channels) {
      try {
        channel.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
