package io.rdmaasync;

import java.time.Duration;

/** The buffers and the closing of a {@link ByteStream}. The two ends may differ. Immutable. */
public final class StreamOptions extends Options {
  private static final int MIN_BUFFER_BYTES = 64 << 10;
  private static final int MAX_BUFFER_BYTES = 16 << 20;

  private static final Settings.Key<Integer> RECEIVE_BUFFER_BYTES =
      new Settings.Key<>("receiveBufferBytes", 3 << 20);
  private static final Settings.Key<Integer> SEND_BUFFER_BYTES =
      new Settings.Key<>("sendBufferBytes", 1536 << 10);
  private static final Settings.Key<Duration> CLOSE_TIMEOUT =
      new Settings.Key<>("closeTimeout", Duration.ofSeconds(30));

  private StreamOptions(Settings settings) {
    super(settings);
  }

  /** Returns the defaults. */
  public static StreamOptions defaults() {
    return new StreamOptions(Settings.DEFAULTS);
  }

  /**
   * Bounds the bytes that wait for this end's reader, from 64 KiB to 16 MiB. By default the stream
   * sizes that itself, from 256 KiB up to 3 MiB. Any value other than that default of 3 MiB fixes
   * the size, as {@code SO_RCVBUF} does on a socket. Registered memory is borrowed only while bulk
   * data moves.
   */
  public StreamOptions withReceiveBufferBytes(int bytes) {
    return new StreamOptions(
        settings.with(RECEIVE_BUFFER_BYTES, bytes, MIN_BUFFER_BYTES, MAX_BUFFER_BYTES));
  }

  /** Returns what {@link #withReceiveBufferBytes} set. */
  public int receiveBufferBytes() {
    return settings.get(RECEIVE_BUFFER_BYTES);
  }

  /**
   * Bounds the written bytes that have not left, from 64 KiB to 16 MiB. By default the stream sizes
   * that itself, from 128 KiB up to 1.5 MiB. Any value other than that default of 1.5 MiB fixes the
   * size, as {@code SO_SNDBUF} does on a socket.
   */
  public StreamOptions withSendBufferBytes(int bytes) {
    return new StreamOptions(
        settings.with(SEND_BUFFER_BYTES, bytes, MIN_BUFFER_BYTES, MAX_BUFFER_BYTES));
  }

  /** Returns what {@link #withSendBufferBytes} set. */
  public int sendBufferBytes() {
    return settings.get(SEND_BUFFER_BYTES);
  }

  /**
   * Sets how long {@link ByteStream#close} waits for a peer that neither takes nor reads any byte,
   * before it resets the connection. The device's close and the JVM's exit wait as long. The
   * default is 30 seconds.
   */
  public StreamOptions withCloseTimeout(Duration timeout) {
    return new StreamOptions(
        settings.with(CLOSE_TIMEOUT, Checks.positive("closeTimeout", timeout)));
  }

  /** Returns what {@link #withCloseTimeout} set. */
  public Duration closeTimeout() {
    return settings.get(CLOSE_TIMEOUT);
  }
}
