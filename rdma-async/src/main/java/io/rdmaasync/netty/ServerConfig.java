package io.rdmaasync.netty;

import io.netty.channel.ChannelException;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.DefaultServerSocketChannelConfig;
import io.netty.channel.socket.SocketChannelConfig;
import io.rdmaasync.StreamOptions;
import java.io.IOException;
import java.net.ServerSocket;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The config of an {@link RdmaServerSocketChannel}. */
final class ServerConfig extends DefaultServerSocketChannelConfig {
  final RdmaSettings rdma = new RdmaSettings();
  final TransportOptions transport = new TransportOptions();
  private final ListeningChannel owner;

  ServerConfig(ListeningChannel owner) {
    super(owner, unopenedSocket());
    this.owner = owner;
  }

  /** Netty's config class stores options in a socket. This one never opens a descriptor. */
  @SuppressWarnings("UnsynchronizedOverridesSynchronized") // the fields are volatile
  private static ServerSocket unopenedSocket() {
    try {
      return new ServerSocket() {
        private volatile boolean reuseAddress = true;
        private volatile int receiveBufferSize = StreamOptions.defaults().receiveBufferBytes();

        @Override
        public boolean getReuseAddress() {
          return reuseAddress;
        }

        @Override
        public void setReuseAddress(boolean on) {
          reuseAddress = on;
        }

        @Override
        public int getReceiveBufferSize() {
          return receiveBufferSize;
        }

        @Override
        public void setReceiveBufferSize(int size) {
          if (size < 1) {
            throw new IllegalArgumentException("SO_RCVBUF must be positive, but is " + size);
          }
          receiveBufferSize = size;
        }
      };
    } catch (IOException e) {
      throw new ChannelException(e);
    }
  }

  /** An accepted socket starts with its listener's {@code SO_RCVBUF}. */
  void passOnTo(SocketChannelConfig child) {
    if (getReceiveBufferSize() != StreamOptions.defaults().receiveBufferBytes()) {
      child.setReceiveBufferSize(getReceiveBufferSize());
    }
  }

  @Override
  public Map<ChannelOption<?>, Object> getOptions() {
    return rdma.addTo(transport.addTo(super.getOptions()));
  }

  @Override
  public <T> @Nullable T getOption(ChannelOption<T> option) {
    if (RdmaSettings.covers(option)) {
      return rdma.get(option);
    }
    return TransportOptions.covers(option)
        ? transport.get(option)
        : super.getOption(TransportOptions.common(option));
  }

  @Override
  public <T> boolean setOption(ChannelOption<T> option, T value) {
    if (RdmaSettings.covers(option)) {
      rdma.set(option, value);
    } else if (TransportOptions.covers(option)) {
      transport.set(option, value);
    } else {
      return super.setOption(TransportOptions.common(option), value);
    }
    return true;
  }

  @Override
  protected void autoReadCleared() {
    owner.stopAccepting();
  }
}
