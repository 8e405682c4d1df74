package io.rdmaasync.netty;

import io.netty.channel.ChannelException;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.DefaultServerSocketChannelConfig;
import io.rdmaasync.StreamOptions;
import java.io.IOException;
import java.net.ServerSocket;
import java.util.Map;

/** The config of an {@link RdmaServerSocketChannel}. Its socket options are only remembered. */
final class ServerConfig extends DefaultServerSocketChannelConfig {
  final RdmaSettings rdma = new RdmaSettings();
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
          receiveBufferSize = size;
        }
      };
    } catch (IOException e) {
      throw new ChannelException(e);
    }
  }

  @Override
  public Map<ChannelOption<?>, Object> getOptions() {
    return rdma.addTo(super.getOptions());
  }

  @Override
  public <T> T getOption(ChannelOption<T> option) {
    return RdmaSettings.covers(option) ? rdma.get(option) : super.getOption(option);
  }

  @Override
  public <T> boolean setOption(ChannelOption<T> option, T value) {
    if (!RdmaSettings.covers(option)) {
      return super.setOption(option, value);
    }
    rdma.set(option, value);
    return true;
  }

  @Override
  protected void autoReadCleared() {
    owner.stopAccepting();
  }
}
