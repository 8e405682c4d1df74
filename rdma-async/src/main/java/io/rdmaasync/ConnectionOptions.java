package io.rdmaasync;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;
import javax.net.ssl.SSLContext;

/**
 * How an {@link Acceptor} or {@link Connector} makes its connections. Both ends can use the same
 * options: each ignores the settings that apply only to the other. Immutable.
 */
public final class ConnectionOptions extends Options {
  /**
   * How the two ends find each other; both must use the same. An option that the protocol cannot
   * honour is refused by name.
   */
  public enum Protocol {
    /**
     * {@link #NATIVE}, except on iWARP. There it connects through rdma_cm to a peer that has this
     * library, with up to 237 bytes of user data, and no heartbeats or TLS.
     */
    AUTO,
    /** This library's handshake over TCP, with a probe of the RDMA path, heartbeats and TLS. */
    NATIVE,
    /**
     * The kernel's connection manager with nothing added, for a peer that is any rdma_cm program.
     * It needs {@code librdmacm.so.1}, does not work on the software device, and reports every
     * disconnect as {@code PEER_LOST}. It has no heartbeats, so an idle connection never learns
     * that its peer is frozen or cut off. On iWARP, a send that finds no receive reports success
     * and ends the connection.
     *
     * <p>User data is its private data. On InfiniBand and RoCE a connector can send 56 bytes and an
     * acceptor 196, and they arrive padded with zeros to that length. On iWARP each can send 251.
     */
    RDMA_CM,
    /**
     * The 30-byte exchange of the C++ library rdmapp. Nothing probes the path or watches the peer:
     * set {@link QueuePairOptions#withStallTimeout}. rdmapp always uses an MTU of 4096, a read
     * depth of 16 and GID index 0.
     *
     * <p>rdmapp does not convert immediate data to big-endian. With a little-endian peer (x86,
     * ARM), pass each immediate that you send or receive through {@link Integer#reverseBytes}.
     */
    RDMAPP
  }

  /** The most user data that one side can send while connecting. */
  public static final int MAX_USER_DATA_BYTES = 4096;

  private static final Settings.Key<QueuePairOptions> QUEUE_PAIR =
      new Settings.Key<>("queuePair", QueuePairOptions.defaults());
  private static final Settings.Key<ByteBuffer> USER_DATA =
      new Settings.Key<>("userData", ByteBuffer.allocate(0));
  private static final Settings.OptionalKey<Consumer<QueuePair>> BEFORE_CONNECT =
      new Settings.OptionalKey<>("beforeConnect");
  private static final Settings.Key<Duration> CONNECT_TIMEOUT =
      new Settings.Key<>("connectTimeout", Duration.ofSeconds(30));
  private static final Settings.OptionalKey<Optional<Duration>> LIVENESS_TIMEOUT =
      new Settings.OptionalKey<>("livenessTimeout");
  private static final Settings.Key<Duration> PROBE_TIMEOUT =
      new Settings.Key<>("probeTimeout", Duration.ofSeconds(10));
  private static final Settings.Key<Protocol> PROTOCOL =
      new Settings.Key<>("protocol", Protocol.AUTO);
  private static final Settings.OptionalKey<SSLContext> TLS = new Settings.OptionalKey<>("tls");
  private static final Settings.Key<Boolean> MUTUAL_TLS = new Settings.Key<>("mutualTls", false);
  private static final Settings.OptionalKey<Function<ConnectionRequest, CompletionStage<Admission>>>
      ADMISSION = new Settings.OptionalKey<>("admission");
  private static final Settings.Key<Integer> MAX_HANDSHAKES =
      new Settings.Key<>("maxHandshakes", 4096);
  private static final Settings.Key<Integer> MAX_UNACCEPTED =
      new Settings.Key<>("maxUnaccepted", 1024);

  private static final Duration DEFAULT_LIVENESS_TIMEOUT = Duration.ofSeconds(10);
  private static final Duration SHORTEST_LIVENESS_TIMEOUT = Duration.ofMillis(100);

  private ConnectionOptions(Settings settings) {
    super(settings);
  }

  /** Returns the defaults. */
  public static ConnectionOptions defaults() {
    return new ConnectionOptions(Settings.DEFAULTS);
  }

  /**
   * Sets the options of each queue pair. Unless they name a message channel or byte stream of their
   * own, what {@link #withMessageChannel} or {@link #withByteStream} set here still holds.
   */
  public ConnectionOptions withQueuePair(QueuePairOptions options) {
    QueuePairOptions all =
        settings.get(QueuePairOptions.LAYER).map(options::orLayer).orElse(options);
    return new ConnectionOptions(settings.with(QUEUE_PAIR, all));
  }

  /**
   * Returns what {@link #withQueuePair}, {@link #withMessageChannel} and {@link #withByteStream}
   * set.
   */
  public QueuePairOptions queuePair() {
    return settings.get(QUEUE_PAIR);
  }

  /** Gives each queue pair a {@link MessageChannel} with the default limits; both ends must. */
  public ConnectionOptions withMessageChannel() {
    return withMessageChannel(ChannelOptions.defaults());
  }

  /**
   * Gives each queue pair a {@link MessageChannel}; see {@link
   * QueuePairOptions#withMessageChannel}.
   *
   * @throws IllegalArgumentException if these options have a byte stream
   */
  public ConnectionOptions withMessageChannel(ChannelOptions options) {
    return withLayer(options);
  }

  /** Returns what {@link #withMessageChannel}, here or on the queue pair's options, set. */
  public Optional<ChannelOptions> messageChannel() {
    return queuePair().messageChannel();
  }

  /** Gives each queue pair a {@link ByteStream} with the default buffers; both ends must. */
  public ConnectionOptions withByteStream() {
    return withByteStream(StreamOptions.defaults());
  }

  /**
   * Gives each queue pair a {@link QueuePair#stream()}; both ends must. The stream owns the queue
   * pair's sends and receives, so there can be no message channel beside it.
   *
   * @throws IllegalArgumentException if these options have a message channel
   */
  public ConnectionOptions withByteStream(StreamOptions options) {
    return withLayer(options);
  }

  /** A layer that is set here outlasts {@link #withQueuePair}, so it is remembered for that. */
  private ConnectionOptions withLayer(Options layer) {
    return new ConnectionOptions(
        settings
            .with(QUEUE_PAIR, queuePair().withLayer(layer))
            .with(QueuePairOptions.LAYER, layer));
  }

  /** Returns what {@link #withByteStream}, here or on the queue pair's options, set. */
  public Optional<StreamOptions> byteStream() {
    return queuePair().byteStream();
  }

  /** Sets the bytes that the peer finds in {@link ConnectionInfo#peerUserData()}. */
  public ConnectionOptions withUserData(byte[] data) {
    Checks.range("the length of userData", data.length, 0, MAX_USER_DATA_BYTES);
    return new ConnectionOptions(settings.with(USER_DATA, ByteBuffer.wrap(data.clone())));
  }

  /** Returns a copy of what {@link #withUserData} set. */
  public byte[] userData() {
    byte[] data = new byte[settings.get(USER_DATA).capacity()];
    settings.get(USER_DATA).get(0, data);
    return data;
  }

  /**
   * Sets a step that runs on a virtual thread for each new queue pair, before the peer can send. It
   * may post receives, and pass their futures on with {@link QueuePair#attach}. If it throws, that
   * connection fails. A connection may also fail later and never be accepted, so free what the step
   * allocates when {@link QueuePair#closed()} finishes.
   */
  public ConnectionOptions withBeforeConnect(Consumer<QueuePair> step) {
    return new ConnectionOptions(settings.with(BEFORE_CONNECT, step));
  }

  /** Returns what {@link #withBeforeConnect} set. */
  public Optional<Consumer<QueuePair>> beforeConnect() {
    return settings.get(BEFORE_CONNECT);
  }

  /** Sets the deadline for making one connection. The default is 30 seconds. */
  public ConnectionOptions withConnectTimeout(Duration timeout) {
    return new ConnectionOptions(
        settings.with(CONNECT_TIMEOUT, Checks.positive("connectTimeout", timeout)));
  }

  /** Returns what {@link #withConnectTimeout} set. */
  public Duration connectTimeout() {
    return settings.get(CONNECT_TIMEOUT);
  }

  /**
   * Sets how long, from 100 ms, a peer may be frozen or cut off. This end gives such a peer up
   * after that time, and at the latest after one and a half times as long. The default is 10
   * seconds, but a byte stream or Netty channel has none: like a socket, it outlives any pause. The
   * two ends may differ.
   *
   * <p>Only {@link Protocol#NATIVE} has this check. With any other protocol, and so always on
   * iWARP, an idle connection never learns that its peer is frozen or cut off.
   */
  public ConnectionOptions withLivenessTimeout(Duration timeout) {
    if (timeout.compareTo(SHORTEST_LIVENESS_TIMEOUT) < 0) {
      throw new IllegalArgumentException(
          "livenessTimeout must be at least 100 ms, but is "
              + timeout
              + "; for none, call withoutLivenessTimeout()");
    }
    return new ConnectionOptions(
        settings.with(LIVENESS_TIMEOUT, Optional.of(Checks.positive("livenessTimeout", timeout))));
  }

  /**
   * Never gives up a peer that has paused, for example under a debugger. A dead process is still
   * noticed at once, and a dead host after 30 seconds.
   */
  public ConnectionOptions withoutLivenessTimeout() {
    return new ConnectionOptions(settings.with(LIVENESS_TIMEOUT, Optional.empty()));
  }

  /**
   * Returns the liveness time-out. It is empty after {@link #withoutLivenessTimeout}, and by
   * default with a byte stream.
   */
  public Optional<Duration> livenessTimeout() {
    return settings
        .get(LIVENESS_TIMEOUT)
        .orElse(
            byteStream().isPresent() ? Optional.empty() : Optional.of(DEFAULT_LIVENESS_TIMEOUT));
  }

  /**
   * Sets how long a connector waits for the write that proves the RDMA path, before it fails as
   * {@code UNREACHABLE}. The default is 10 seconds. At most nine tenths of what is left of the
   * connect time-out are used.
   */
  public ConnectionOptions withProbeTimeout(Duration timeout) {
    return new ConnectionOptions(
        settings.with(PROBE_TIMEOUT, Checks.positive("probeTimeout", timeout)));
  }

  /** Returns what {@link #withProbeTimeout} set. */
  public Duration probeTimeout() {
    return settings.get(PROBE_TIMEOUT);
  }

  /** Sets how the two ends find each other. The default is {@link Protocol#AUTO}. */
  public ConnectionOptions withProtocol(Protocol protocol) {
    return new ConnectionOptions(settings.with(PROTOCOL, protocol));
  }

  /** Returns what {@link #withProtocol} set. */
  public Protocol protocol() {
    return settings.get(PROTOCOL);
  }

  /**
   * Runs the handshake over TLS; both ends must. A connector checks that the acceptor's certificate
   * is trusted and names the host that it was given. <b>RDMA traffic itself is not encrypted.</b>
   */
  public ConnectionOptions withTls(SSLContext context) {
    return new ConnectionOptions(settings.with(TLS, context).with(MUTUAL_TLS, false));
  }

  /**
   * Behaves like {@link #withTls}, and makes an acceptor demand a trusted certificate of each peer.
   */
  public ConnectionOptions withMutualTls(SSLContext context) {
    return new ConnectionOptions(settings.with(TLS, context).with(MUTUAL_TLS, true));
  }

  /** Returns what {@link #withTls} or {@link #withMutualTls} set. */
  public Optional<SSLContext> tls() {
    return settings.get(TLS);
  }

  /** Returns whether it was {@link #withMutualTls} that set {@link #tls()}. */
  public boolean mutualTls() {
    return settings.get(MUTUAL_TLS);
  }

  /**
   * Sets the hook by which an acceptor decides on each peer, before any queue pair exists for it.
   * It is called on a virtual thread, for many peers at once, and may block. If it fails, or has
   * not answered by the connect time-out, the peer is turned away. By default all are let in.
   */
  public ConnectionOptions withAdmission(
      Function<ConnectionRequest, CompletionStage<Admission>> hook) {
    return new ConnectionOptions(settings.with(ADMISSION, hook));
  }

  /** Returns what {@link #withAdmission} set. */
  public Optional<Function<ConnectionRequest, CompletionStage<Admission>>> admission() {
    return settings.get(ADMISSION);
  }

  /**
   * Sets how many handshakes an acceptor has in progress at most. At the limit newcomers wait their
   * turn, as on a listening socket, and peers that stay silent for a third of the connect time-out
   * cannot keep more than half of the places from them. Over rdma_cm they are refused. The default
   * is 4,096.
   */
  public ConnectionOptions withMaxHandshakes(int handshakes) {
    return new ConnectionOptions(settings.with(MAX_HANDSHAKES, handshakes, 1, 1 << 20));
  }

  /** Returns what {@link #withMaxHandshakes} set. */
  public int maxHandshakes() {
    return settings.get(MAX_HANDSHAKES);
  }

  /**
   * Sets how many connections may wait for {@link Acceptor#accept()}. Further peers wait for room
   * until their {@link #withConnectTimeout time-out} is nearly over, and are then refused. They are
   * refused at once if the program has never called it. The default is 1,024.
   */
  public ConnectionOptions withMaxUnaccepted(int connections) {
    return new ConnectionOptions(settings.with(MAX_UNACCEPTED, connections, 1, 1 << 20));
  }

  /** Returns what {@link #withMaxUnaccepted} set. */
  public int maxUnaccepted() {
    return settings.get(MAX_UNACCEPTED);
  }
}
