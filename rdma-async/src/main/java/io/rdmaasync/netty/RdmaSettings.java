package io.rdmaasync.netty;

import static io.rdmaasync.netty.RdmaChannelOption.CONNECTION_OPTIONS;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK_WAIT_MILLIS;
import static java.util.Objects.requireNonNull;

import io.netty.channel.ChannelOption;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.internal.connect.PeerList;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The values of the {@link RdmaChannelOption}s, for the configs of both channels. */
final class RdmaSettings {
  private static final Map<ChannelOption<?>, Object> DEFAULTS =
      Map.of(
          CONNECTION_OPTIONS,
          ConnectionOptions.defaults(),
          TCP_FALLBACK,
          false,
          TCP_FALLBACK_WAIT_MILLIS,
          500);

  private final Map<ChannelOption<?>, Object> values = new ConcurrentHashMap<>(DEFAULTS);

  /** The peers that may use RDMA, or null for all. With a list, TCP may always stand in. */
  volatile @Nullable PeerList peers;

  /** Whether a client fails where it would fall back, since the agent has a better way to TCP. */
  volatile boolean callerFallsBack;

  /** Applies {@code io.rdmaasync.peers}, for the constructors without arguments. */
  void readProperty() {
    peers = PeerList.fromProperty().orElse(null);
  }

  static boolean covers(ChannelOption<?> option) {
    return DEFAULTS.containsKey(option);
  }

  @SuppressWarnings("unchecked") // set stores a T under each ChannelOption<T>
  <T> T get(ChannelOption<T> option) {
    return (T) requireNonNull(values.get(option));
  }

  <T> void set(ChannelOption<T> option, T value) {
    if (requireNonNull(value, option.name()) instanceof Integer millis && millis <= 0) {
      throw new IllegalArgumentException(
          "TCP_FALLBACK_WAIT_MILLIS must be positive, but is " + millis);
    }
    values.put(option, value);
  }

  Map<ChannelOption<?>, Object> addTo(Map<ChannelOption<?>, Object> options) {
    options.putAll(values);
    return options;
  }

  ConnectionOptions connectionOptions() {
    ConnectionOptions options = get(CONNECTION_OPTIONS);
    return options.byteStream().isPresent() ? options : options.withByteStream();
  }

  boolean fallsBack() {
    return peers != null || get(TCP_FALLBACK);
  }

  Duration fallbackWait() {
    return Duration.ofMillis(get(TCP_FALLBACK_WAIT_MILLIS));
  }
}
