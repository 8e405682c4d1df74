package io.rdmaasync.netty;

import static java.util.Objects.requireNonNull;

import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A Netty {@link SocketChannel} whose bytes travel by RDMA. Its peer is an {@link
 * RdmaServerSocketChannel}, or any acceptor with a byte stream. It runs on NIO, epoll, io_uring and
 * manual event loops, and never waits for the network on one.
 *
 * <p>A failure to connect is a {@link java.net.ConnectException}, and a later one an {@link
 * java.io.IOException}. The cause is the {@link io.rdmaasync.RdmaException}, where there is one.
 *
 * @see RdmaChannelOption
 */
public final class RdmaSocketChannel extends StreamChannel implements SocketChannel {
  /**
   * Creates a channel on a device that all such channels share. The first of them to connect or
   * bind opens it, and it then stays open. It is the best verbs device, unless the system property
   * {@code io.rdmaasync.device} gives a name, {@code soft} or {@code auto}. If {@code
   * io.rdmaasync.peers} is set, only the subnets that it lists get RDMA, and TCP may stand in for
   * any peer.
   */
  public RdmaSocketChannel() {
    this(null, SharedDevice::get);
    config.rdma.readProperty();
  }

  /** Creates a channel on a device, which the caller closes after its channels. */
  public RdmaSocketChannel(Device device) {
    requireNonNull(device, "device");
    this(null, () -> device);
  }

  RdmaSocketChannel(@Nullable ServerSocketChannel parent, Supplier<Device> device) {
    super(parent, device);
  }

  /** Returns whether it connected over RDMA. It is false before that, and after a TCP fallback. */
  public boolean isRdma() {
    return link() instanceof RdmaLink;
  }

  /**
   * Returns the queue pair under a channel that {@link #isRdma}, for its name, counters and
   * connection details. The channel owns it: do not send on it or close it.
   */
  public Optional<QueuePair> queuePair() {
    return link() instanceof RdmaLink rdma ? Optional.of(rdma.queuePair) : Optional.empty();
  }

  /** Returns Netty's usual text and, once connected, the queue pair's name or "TCP". */
  @Override
  public String toString() {
    Link link = link();
    return link == null ? super.toString() : super.toString() + " over " + link;
  }
}
