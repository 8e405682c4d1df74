package io.rdmaasync.netty;

import io.netty.channel.ChannelOption;
import io.netty.channel.socket.DefaultSocketChannelConfig;
import io.rdmaasync.ConnectionOptions;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The config of an {@link RdmaSocketChannel}. */
final class SocketConfig extends DefaultSocketChannelConfig {
  final RdmaSettings rdma = new RdmaSettings();
  final TransportOptions transport = new TransportOptions();
  private final StreamChannel owner;

  SocketConfig(StreamChannel owner) {
    super(owner, new SocketSettings());
    this.owner = owner;
  }

  SocketSettings socket() {
    return (SocketSettings) javaSocket;
  }

  /** Returns the options to connect with. Of two time-outs that were set, the shorter holds. */
  ConnectionOptions connectionOptions() {
    ConnectionOptions options = rdma.connectionOptions();
    Duration own = options.connectTimeout();
    Duration netty = Duration.ofMillis(getConnectTimeoutMillis());
    boolean ownIsSet = !own.equals(ConnectionOptions.defaults().connectTimeout());
    return netty.isZero() || (ownIsSet && own.compareTo(netty) < 0)
        ? options
        : options.withConnectTimeout(netty);
  }

  /** An accepted channel is connected already, so Netty is to warn of these options there. */
  private boolean isRdmaOption(ChannelOption<?> option) {
    return RdmaSettings.covers(option) && owner.parent() == null;
  }

  @Override
  public Map<ChannelOption<?>, Object> getOptions() {
    Map<ChannelOption<?>, Object> options = transport.addTo(super.getOptions());
    return owner.parent() == null ? rdma.addTo(options) : options;
  }

  @Override
  public <T> @Nullable T getOption(ChannelOption<T> option) {
    if (isRdmaOption(option)) {
      return rdma.get(option);
    }
    return TransportOptions.covers(option)
        ? transport.get(option)
        : super.getOption(TransportOptions.common(option));
  }

  @Override
  public <T> boolean setOption(ChannelOption<T> option, T value) {
    if (isRdmaOption(option)) {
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
    owner.stopReading();
  }
}
