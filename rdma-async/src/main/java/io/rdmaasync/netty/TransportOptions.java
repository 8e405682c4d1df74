package io.rdmaasync.netty;

import static java.util.Objects.requireNonNull;

import io.netty.channel.ChannelException;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.nio.NioChannelOption;
import io.rdmaasync.internal.connect.Established;
import io.rdmaasync.internal.runtime.KeepAlive;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/**
 * The options that NIO, epoll and io_uring each have a constant of their own for. They are known by
 * name, since the program may have none of the native transports. Any thread may call this.
 */
final class TransportOptions {
  private static final String IDLE = "TCP_KEEPIDLE";
  private static final String INTERVAL = "TCP_KEEPINTVL";
  private static final String PROBES = "TCP_KEEPCNT";
  private static final String USER_TIMEOUT = "TCP_USER_TIMEOUT";
  private static final String REUSE_PORT = "SO_REUSEPORT";

  /** The keep-alive's options, with the most that Linux takes of each. */
  private static final Map<String, Integer> LIMITS =
      Map.of(IDLE, 32_767, INTERVAL, 32_767, PROBES, 127, USER_TIMEOUT, Integer.MAX_VALUE);

  /**
   * Those without a constant above only tune TCP, and are just remembered. One that a program must
   * be able to rely on, such as TCP_MD5SIG, is left out, so that Netty reports it as unknown.
   */
  private static final Map<String, Object> DEFAULTS =
      Map.ofEntries(
          Map.entry(IDLE, KeepAlive.DEFAULT.idleSeconds()),
          Map.entry(INTERVAL, KeepAlive.DEFAULT.intervalSeconds()),
          Map.entry(PROBES, KeepAlive.DEFAULT.probes()),
          Map.entry(USER_TIMEOUT, 0),
          Map.entry(REUSE_PORT, false),
          Map.entry("IP_BIND_ADDRESS_NO_PORT", false),
          Map.entry("SO_BUSY_POLL", 0),
          Map.entry("TCP_CORK", false),
          Map.entry("TCP_DEFER_ACCEPT", 0),
          Map.entry("TCP_FASTOPEN", 0),
          Map.entry("TCP_FASTOPEN_CONNECT", false),
          Map.entry("TCP_NOTSENT_LOWAT", 0L),
          Map.entry("TCP_QUICKACK", true));

  /** The options that tune epoll and io_uring themselves. Each reads as null until it is set. */
  private static final Set<String> WITHOUT_DEFAULT =
      Set.of("EPOLL_MODE", "IO_URING_BUFFER_GROUP_ID", "IO_URING_WRITE_ZERO_COPY_THRESHOLD");

  private record Setting(ChannelOption<?> option, Object value) {}

  private final Map<String, Setting> settings = new ConcurrentSkipListMap<>();
  private volatile @Nullable Established connection;

  /** Returns Netty's common constant for an option that was named in the JDK's way. */
  static <T> ChannelOption<T> common(ChannelOption<T> option) {
    return option instanceof NioChannelOption && ChannelOption.exists(option.name())
        ? ChannelOption.valueOf(option.name())
        : option;
  }

  static boolean covers(ChannelOption<?> option) {
    String name = nameOf(option);
    return DEFAULTS.containsKey(name) || WITHOUT_DEFAULT.contains(name);
  }

  /** Netty's names begin with the constant's class, and two of the JDK's differ from Linux's. */
  private static String nameOf(ChannelOption<?> option) {
    String name = option.name().substring(option.name().indexOf('#') + 1);
    return switch (name) {
      case "TCP_KEEPINTERVAL" -> INTERVAL;
      case "TCP_KEEPCOUNT" -> PROBES;
      default -> name;
    };
  }

  @SuppressWarnings("unchecked") // each name has one type in all transports
  <T> @Nullable T get(ChannelOption<T> option) {
    return (T) get(nameOf(option));
  }

  private @Nullable Object get(String name) {
    Setting setting = settings.get(name);
    return setting == null ? DEFAULTS.get(name) : setting.value();
  }

  <T> void set(ChannelOption<T> option, T value) {
    String name = nameOf(option);
    Integer most = LIMITS.get(name);
    int least = name.equals(USER_TIMEOUT) ? 0 : 1;
    if (most != null && value instanceof Integer number && (number < least || number > most)) {
      throw new ChannelException(
          "%s must be from %d to %d, but is %d".formatted(name, least, most, number));
    }
    settings.put(name, new Setting(option, requireNonNull(value, name)));
    if (most != null) {
      applyKeepAlive();
    }
  }

  Map<ChannelOption<?>, Object> addTo(Map<ChannelOption<?>, Object> options) {
    settings.values().forEach(setting -> options.put(setting.option(), setting.value()));
    return options;
  }

  boolean reusesPort() {
    return Boolean.TRUE.equals(get(REUSE_PORT));
  }

  /** Gives a connection the keep-alive's timing that has been set, and any that is set later. */
  void applyTo(Established made) {
    connection = made;
    if (LIMITS.keySet().stream().anyMatch(settings::containsKey)) {
      applyKeepAlive();
    }
  }

  private void applyKeepAlive() {
    Established made = connection;
    KeepAlive timing;
    do {
      timing = keepAlive();
      if (made != null) {
        made.timeKeepAlive(timing);
      }
    } while (!timing.equals(keepAlive())); // another thread may have applied a newer one first
  }

  /** As in Linux, a user time-out decides when the probes end. */
  private KeepAlive keepAlive() {
    int idle = number(IDLE);
    int interval = number(INTERVAL);
    int timeout = Math.ceilDiv(number(USER_TIMEOUT), 1000);
    int probes = timeout == 0 ? number(PROBES) : Math.ceilDiv(timeout - idle, interval);
    return new KeepAlive(idle, interval, Math.clamp(probes, 1, requireNonNull(LIMITS.get(PROBES))));
  }

  private int number(String name) {
    return (Integer) requireNonNull(get(name));
  }
}
