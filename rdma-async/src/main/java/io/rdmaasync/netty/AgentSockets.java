package io.rdmaasync.netty;

import io.netty.channel.ChannelException;
import io.netty.channel.nio.AbstractNioChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.unix.Socket;
import io.netty.channel.unix.UnixChannel;
import java.io.FileDescriptor;
import java.io.IOException;
import java.net.ProtocolFamily;
import java.net.SocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.channels.spi.SelectorProvider;

/** Gives the handshake, which runs on the JDK's sockets, the socket of an accepted channel. */
final class AgentSockets {
  private AgentSockets() {}

  /**
   * Returns the channel's socket, which does not block. Only one of the two may be closed, and the
   * other must be dropped.
   */
  static java.nio.channels.SocketChannel of(SocketChannel accepted) {
    if (accepted instanceof AbstractNioChannel nio) {
      return (java.nio.channels.SocketChannel) nio.unsafe().ch();
    }
    try {
      var socket = around(((UnixChannel) accepted).fd().intValue(), accepted.remoteAddress());
      socket.configureBlocking(false);
      return socket;
    } catch (ReflectiveOperationException | IOException e) {
      accepted.unsafe().closeForcibly();
      throw new ChannelException("the agent cannot read from this transport's sockets", e);
    }
  }

  /** The JDK has no public way to do this, so it does as its own server socket does on accept. */
  private static java.nio.channels.SocketChannel around(int descriptor, SocketAddress peer)
      throws ReflectiveOperationException {
    Object file =
        Class.forName("sun.nio.ch.IOUtil").getMethod("newFD", int.class).invoke(null, descriptor);
    var constructor =
        Class.forName("sun.nio.ch.SocketChannelImpl")
            .getDeclaredConstructor(
                SelectorProvider.class,
                ProtocolFamily.class,
                FileDescriptor.class,
                SocketAddress.class);
    constructor.setAccessible(true);
    var family =
        Socket.isIPv6Preferred() ? StandardProtocolFamily.INET6 : StandardProtocolFamily.INET;
    return (java.nio.channels.SocketChannel)
        constructor.newInstance(SelectorProvider.provider(), family, file, peer);
  }
}
