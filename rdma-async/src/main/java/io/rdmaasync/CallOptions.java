package io.rdmaasync;

import java.time.Duration;

/**
 * The limits of a {@link CallServer} or {@link CallClient}. Both can use the same options: each
 * ignores the settings that apply only to the other. Immutable.
 */
public final class CallOptions extends Options {
  private static final Settings.Key<ConnectionOptions> CONNECTION =
      new Settings.Key<>("connection", ConnectionOptions.defaults());
  private static final Settings.Key<Integer> MAX_BODY_BYTES =
      new Settings.Key<>("maxBodyBytes", 16 << 20);
  private static final Settings.Key<Integer> MAX_CALLS = new Settings.Key<>("maxCalls", 4096);
  private static final Settings.Key<Integer> MAX_CALLS_PER_CONNECTION =
      new Settings.Key<>("maxCallsPerConnection", 256);
  private static final Settings.Key<Long> MEMORY_BYTES =
      new Settings.Key<>("memoryBytes", 64L << 20);
  private static final Settings.Key<Integer> MEMORY_BYTES_PER_CONNECTION =
      new Settings.Key<>("memoryBytesPerConnection", 16 << 20);
  private static final Settings.Key<Duration> MAX_RECONNECT_DELAY =
      new Settings.Key<>("maxReconnectDelay", Duration.ofSeconds(5));
  private static final Settings.Key<Boolean> INTERRUPT_ON_CANCEL =
      new Settings.Key<>("interruptOnCancel", false);

  private static final int LEAST_MEMORY_BYTES = 16 << 10;

  private CallOptions(Settings settings) {
    super(settings);
  }

  /** Returns the defaults. */
  public static CallOptions defaults() {
    return new CallOptions(Settings.DEFAULTS);
  }

  /**
   * Sets how connections are made: TLS, admission, time-outs and the queue pair. Calls add a
   * message channel, and choose its largest message. The stall time-out is 30 seconds unless it is
   * set. On a client, the {@code backlogLimit} is how many calls may wait.
   */
  public CallOptions withConnection(ConnectionOptions options) {
    return new CallOptions(settings.with(CONNECTION, options));
  }

  /** Returns what {@link #withConnection} set. */
  public ConnectionOptions connection() {
    return settings.get(CONNECTION);
  }

  /**
   * Sets the largest request or reply that this end sends or takes, up to 1 GiB. The default is 16
   * MiB. The two ends may differ.
   */
  public CallOptions withMaxBodyBytes(int bytes) {
    return new CallOptions(settings.with(MAX_BODY_BYTES, bytes, 0, 1 << 30));
  }

  /** Returns what {@link #withMaxBodyBytes} set. */
  public int maxBodyBytes() {
    return settings.get(MAX_BODY_BYTES);
  }

  /**
   * Sets how many calls a server runs at once. Further calls wait, and their connections take
   * turns. The default is 4,096.
   *
   * <p>A call whose transfer has waited 200 ms for its client stops counting towards this limit, so
   * that frozen clients cannot use it up. With a limit of 4,096 or more, each connection may also
   * run one call beyond it, so that servers which call each other cannot deadlock.
   */
  public CallOptions withMaxCalls(int calls) {
    return new CallOptions(settings.with(MAX_CALLS, calls, 1, 1 << 20));
  }

  /** Returns what {@link #withMaxCalls} set. */
  public int maxCalls() {
    return settings.get(MAX_CALLS);
  }

  /**
   * Sets how many calls a server takes and runs at once for one connection, up to 16,384. Further
   * calls wait in the client. The default is 256.
   */
  public CallOptions withMaxCallsPerConnection(int calls) {
    return new CallOptions(settings.with(MAX_CALLS_PER_CONNECTION, calls, 1, 1 << 14));
  }

  /** Returns what {@link #withMaxCallsPerConnection} set. */
  public int maxCallsPerConnection() {
    return settings.get(MAX_CALLS_PER_CONNECTION);
  }

  /**
   * Sets the most memory that a server registers for one-sided transfers, and a client's connection
   * for {@linkplain ReplyLease leases}, from 16 KiB. It grows on demand and shrinks when idle. A
   * body takes its length rounded up to a power of two, and one that finds no room is copied
   * through messages. The default is 64 MiB. It is never more than a quarter of {@code ulimit -l}.
   */
  public CallOptions withMemoryBytes(long bytes) {
    return new CallOptions(
        settings.with(
            MEMORY_BYTES, Checks.range("memoryBytes", bytes, LEAST_MEMORY_BYTES, Long.MAX_VALUE)));
  }

  /** Returns what {@link #withMemoryBytes} set. */
  public long memoryBytes() {
    return settings.get(MEMORY_BYTES);
  }

  /**
   * Sets how much of a server's memory one connection's bodies above 8 KiB may take, from 16 KiB to
   * 1 GiB. The default is 16 MiB. It applies to each of these: the open requests, beyond which
   * calls wait in the client; the requests that handlers keep after their answer; and the replies
   * that the server has copied or read from a file. A single body may be larger than this limit.
   */
  public CallOptions withMemoryBytesPerConnection(int bytes) {
    return new CallOptions(
        settings.with(MEMORY_BYTES_PER_CONNECTION, bytes, LEAST_MEMORY_BYTES, 1 << 30));
  }

  /** Returns what {@link #withMemoryBytesPerConnection} set. */
  public int memoryBytesPerConnection() {
    return settings.get(MEMORY_BYTES_PER_CONNECTION);
  }

  /**
   * Sets the longest that a client pauses between attempts to connect. The pause starts at 50 ms,
   * and doubles with each attempt that leads to no answer. The default is 5 seconds.
   */
  public CallOptions withMaxReconnectDelay(Duration delay) {
    return new CallOptions(
        settings.with(MAX_RECONNECT_DELAY, Checks.positive("maxReconnectDelay", delay)));
  }

  /** Returns what {@link #withMaxReconnectDelay} set. */
  public Duration maxReconnectDelay() {
    return settings.get(MAX_RECONNECT_DELAY);
  }

  /**
   * Sets whether a server interrupts a handler when its call {@linkplain Call#isCancelled is
   * cancelled}. The default is false, since an interrupt closes any {@code FileChannel} that the
   * handler is using, for all who share it.
   */
  public CallOptions withInterruptOnCancel(boolean interrupts) {
    return new CallOptions(settings.with(INTERRUPT_ON_CANCEL, interrupts));
  }

  /** Returns what {@link #withInterruptOnCancel} set. */
  public boolean interruptOnCancel() {
    return settings.get(INTERRUPT_ON_CANCEL);
  }
}
