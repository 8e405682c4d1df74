package io.rdmaasync.netty;

import static java.net.StandardSocketOptions.IP_TOS;
import static java.net.StandardSocketOptions.SO_KEEPALIVE;
import static java.net.StandardSocketOptions.SO_LINGER;
import static java.net.StandardSocketOptions.SO_RCVBUF;
import static java.net.StandardSocketOptions.SO_REUSEADDR;
import static java.net.StandardSocketOptions.SO_SNDBUF;
import static java.net.StandardSocketOptions.TCP_NODELAY;

import io.netty.channel.ChannelException;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.internal.frames.NonBlockingStream;
import io.rdmaasync.internal.runtime.SpinLock;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketOption;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Remembers a channel's socket options, and passes them on to its byte stream, or to its socket if
 * it falls back to TCP. It is a {@link Socket} because Netty's config class stores them in one. It
 * never opens a descriptor.
 */
@SuppressWarnings("UnsynchronizedOverridesSynchronized") // an event loop must take no monitor
final class SocketSettings extends Socket {
  /** Each change replaces the map, so that the event loop reads it without a lock. */
  private volatile Map<SocketOption<?>, Object> values = Map.of();

  private final SpinLock lock = new SpinLock();
  private volatile @Nullable SocketChannel socket;
  private volatile @Nullable NonBlockingStream stream;

  /** Gives a stream the sizes of its buffers that have been set, and all that are set later. */
  void applyTo(NonBlockingStream target) {
    stream = target;
    boundStream();
  }

  private void boundStream() {
    NonBlockingStream target = stream;
    if (target != null && values.get(SO_RCVBUF) instanceof Integer bytes) {
      target.setReceiveBufferBytes(bytes);
    }
    if (target != null && values.get(SO_SNDBUF) instanceof Integer bytes) {
      target.setSendBufferBytes(bytes);
    }
  }

  /** Gives a socket the options that have been set, and all that are set later. */
  void applyTo(SocketChannel target) {
    socket = target;
    values.keySet().forEach(option -> apply(target, option));
  }

  private <T> void apply(SocketChannel target, SocketOption<T> option) {
    T value = option.type().cast(values.get(option));
    // A socket that lingers would block the event loop in close().
    if (option.equals(SO_LINGER) && getSoLinger() > 0) {
      value = option.type().cast(-1);
    }
    try {
      target.setOption(option, value);
    } catch (IOException e) {
      throw new ChannelException(e);
    }
  }

  private <T> void set(SocketOption<T> option, T value) {
    try (var _ = lock.hold()) {
      var changed = new HashMap<>(values);
      changed.put(option, value);
      values = changed;
    }
    SocketChannel target = socket;
    if (target != null) {
      apply(target, option);
    }
  }

  private <T> T get(SocketOption<T> option, T unset) {
    return option.type().cast(values.getOrDefault(option, unset));
  }

  private void set(SocketOption<Integer> option, int value, int min, int max) {
    if (value < min || value > max) {
      throw new IllegalArgumentException(
          "%s must be from %d to %d, but is %d".formatted(option, min, max, value));
    }
    set(option, value);
  }

  @Override
  public int getReceiveBufferSize() {
    return get(SO_RCVBUF, StreamOptions.defaults().receiveBufferBytes());
  }

  @Override
  public void setReceiveBufferSize(int size) {
    set(SO_RCVBUF, size, 1, Integer.MAX_VALUE);
    boundStream();
  }

  @Override
  public int getSendBufferSize() {
    return get(SO_SNDBUF, StreamOptions.defaults().sendBufferBytes());
  }

  @Override
  public void setSendBufferSize(int size) {
    set(SO_SNDBUF, size, 1, Integer.MAX_VALUE);
    boundStream();
  }

  @Override
  public int getSoLinger() {
    return get(SO_LINGER, -1);
  }

  @Override
  public void setSoLinger(boolean on, int seconds) {
    set(SO_LINGER, on ? seconds : -1);
  }

  @Override
  public int getTrafficClass() {
    return get(IP_TOS, 0);
  }

  @Override
  public void setTrafficClass(int trafficClass) {
    set(IP_TOS, trafficClass, 0, 255);
  }

  @Override
  public boolean getKeepAlive() {
    return get(SO_KEEPALIVE, false);
  }

  @Override
  public void setKeepAlive(boolean on) {
    set(SO_KEEPALIVE, on);
  }

  @Override
  public boolean getReuseAddress() {
    return get(SO_REUSEADDR, false);
  }

  @Override
  public void setReuseAddress(boolean on) {
    set(SO_REUSEADDR, on);
  }

  @Override
  public boolean getTcpNoDelay() {
    return get(TCP_NODELAY, false);
  }

  @Override
  public void setTcpNoDelay(boolean on) {
    set(TCP_NODELAY, on);
  }
}
