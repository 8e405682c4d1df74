package io.rdmaasync.netty;

import static java.util.Objects.requireNonNull;

import io.netty.channel.socket.ServerSocketChannel;
import io.rdmaasync.Device;
import java.util.function.Supplier;

/**
 * A Netty {@link ServerSocketChannel} that accepts {@link RdmaSocketChannel}s. It runs on NIO,
 * epoll, io_uring and manual event loops, and never waits for the network on one. Its port is free
 * when its close has finished.
 *
 * <p>A failure to bind is a {@link java.net.BindException}, whose cause is the {@link
 * io.rdmaasync.RdmaException}.
 *
 * @see RdmaChannelOption
 */
public final class RdmaServerSocketChannel extends ListeningChannel implements ServerSocketChannel {
  /**
   * Creates a channel on a device that all such channels share. The first of them to connect or
   * bind opens it, and it then stays open. It is the best verbs device, unless the system property
   * {@code io.rdmaasync.device} gives a name, {@code soft} or {@code auto}. If {@code
   * io.rdmaasync.peers} is set, only the subnets that it lists get RDMA, and TCP may stand in for
   * any peer.
   */
  public RdmaServerSocketChannel() {
    this(SharedDevice::get);
    config.rdma.readProperty();
  }

  /** Creates a channel on a device, which the caller closes after its channels. */
  public RdmaServerSocketChannel(Device device) {
    requireNonNull(device, "device");
    this(() -> device);
  }

  RdmaServerSocketChannel(Supplier<Device> device) {
    super(device);
  }
}
