package io.rdmaasync;

import java.time.Duration;

/** The limits of a {@link MessageChannel}. Immutable. */
public final class ChannelOptions extends Options {
  private static final Settings.Key<Integer> MAX_MESSAGE_BYTES =
      new Settings.Key<>("maxMessageBytes", 64 << 20);
  private static final Settings.Key<Integer> BUFFER_BYTES =
      new Settings.Key<>("bufferBytes", 1536 << 10);

  private static final Settings.Key<Duration> CLOSE_TIMEOUT =
      new Settings.Key<>("closeTimeout", Duration.ofSeconds(30));

  private ChannelOptions(Settings settings) {
    super(settings);
  }

  /** Returns the defaults. */
  public static ChannelOptions defaults() {
    return new ChannelOptions(Settings.DEFAULTS);
  }

  /** Sets the largest message that this end sends or takes, up to 1 GiB. The default is 64 MiB. */
  public ChannelOptions withMaxMessageBytes(int bytes) {
    return new ChannelOptions(settings.with(MAX_MESSAGE_BYTES, bytes, 0, 1 << 30));
  }

  /** Returns what {@link #withMaxMessageBytes} set. */
  public int maxMessageBytes() {
    return settings.get(MAX_MESSAGE_BYTES);
  }

  /**
   * Bounds the registered memory that the channel borrows for each direction while large messages
   * move, from 4 KiB to 16 MiB. The default is 1.5 MiB.
   *
   * <p>It also decides how much may be unread here before the peer must wait: 512 KiB with the
   * default, and four times the bound with any other value.
   */
  public ChannelOptions withBufferBytes(int bytes) {
    return new ChannelOptions(settings.with(BUFFER_BYTES, bytes, 4 << 10, 16 << 20));
  }

  /** Returns what {@link #withBufferBytes} set. */
  public int bufferBytes() {
    return settings.get(BUFFER_BYTES);
  }

  /**
   * Sets how long {@link MessageChannel#close} waits for a peer that neither takes nor reads any
   * message, before it resets the connection. The default is 30 seconds.
   */
  public ChannelOptions withCloseTimeout(Duration timeout) {
    return new ChannelOptions(
        settings.with(CLOSE_TIMEOUT, Checks.positive("closeTimeout", timeout)));
  }

  /** Returns what {@link #withCloseTimeout} set. */
  public Duration closeTimeout() {
    return settings.get(CLOSE_TIMEOUT);
  }
}
