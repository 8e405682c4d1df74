package io.rdmaasync;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;

/** The sizes, path and retries of a queue pair. Immutable. */
public final class QueuePairOptions extends Options {
  private static final int USUAL_SEND_DEPTH = 256;
  private static final int LAYERS_SEND_DEPTH = 32;

  private static final Settings.OptionalKey<Integer> SEND_DEPTH =
      new Settings.OptionalKey<>("sendDepth");
  private static final Settings.Key<Integer> RECEIVE_DEPTH =
      new Settings.Key<>("receiveDepth", 256);
  private static final Settings.Key<Integer> BACKLOG_LIMIT =
      new Settings.Key<>("backlogLimit", 1 << 20);
  private static final Settings.Key<Integer> MAX_SLICES = new Settings.Key<>("maxSlices", 4);
  private static final Settings.Key<Integer> INLINE_BYTES = new Settings.Key<>("inlineBytes", 60);
  private static final Settings.Key<Integer> READ_DEPTH = new Settings.Key<>("readDepth", 16);
  private static final Settings.Key<Integer> SERVICE_LEVEL = new Settings.Key<>("serviceLevel", 0);
  private static final Settings.Key<Integer> TRAFFIC_CLASS = new Settings.Key<>("trafficClass", 0);
  private static final Settings.Key<Integer> HOP_LIMIT = new Settings.Key<>("hopLimit", 64);
  private static final Settings.Key<Integer> RETRY_COUNT = new Settings.Key<>("retryCount", 7);
  private static final Settings.Key<Integer> RNR_RETRY_COUNT =
      new Settings.Key<>("rnrRetryCount", 7);
  private static final Settings.Key<Integer> MTU = new Settings.Key<>("mtu", 4096);
  private static final Settings.Key<Duration> ACK_TIMEOUT =
      new Settings.Key<>("ackTimeout", Duration.ofSeconds(1));
  private static final Settings.OptionalKey<Integer> PARTITION_KEY =
      new Settings.OptionalKey<>("partitionKey");
  private static final Settings.OptionalKey<Duration> STALL_TIMEOUT =
      new Settings.OptionalKey<>("stallTimeout");
  private static final Settings.OptionalKey<CompletionQueue> SEND_COMPLETION_QUEUE =
      new Settings.OptionalKey<>("sendCompletionQueue");
  private static final Settings.OptionalKey<CompletionQueue> RECEIVE_COMPLETION_QUEUE =
      new Settings.OptionalKey<>("receiveCompletionQueue");
  private static final Settings.OptionalKey<SharedReceiveQueue> SHARED_RECEIVE_QUEUE =
      new Settings.OptionalKey<>("sharedReceiveQueue");

  /** The options of the message channel or byte stream that owns the sends and receives. */
  static final Settings.OptionalKey<Options> LAYER = new Settings.OptionalKey<>("layer");

  private static final Settings.OptionalKey<String> LABEL = new Settings.OptionalKey<>("label");
  private static final int MAX_LABEL_LENGTH = 100;

  private QueuePairOptions(Settings settings) {
    super(settings);
  }

  /** Returns the defaults. */
  public static QueuePairOptions defaults() {
    return new QueuePairOptions(Settings.DEFAULTS);
  }

  /**
   * Adds a label of your own, such as a service or a client, to the queue pair's name in errors,
   * logs, JFR and JMX. It is not sent to the peer. It is cut to 100 characters, and a quotation
   * mark or a character that does not print becomes {@code ?}, so it may be a peer's text.
   */
  public QueuePairOptions withLabel(String label) {
    int[] kept = label.codePoints().limit(MAX_LABEL_LENGTH).toArray();
    String plain = new String(kept, 0, kept.length).replaceAll("[\\p{C}\\p{Zl}\\p{Zp}\"]", "?");
    return new QueuePairOptions(settings.with(LABEL, plain));
  }

  /** Returns what {@link #withLabel} set. */
  public Optional<String> label() {
    return settings.get(LABEL);
  }

  /**
   * Sets how many operations the device holds on the send side. More wait in the backlog. The
   * default is 256, or 32 with a message channel or byte stream, since a card locks memory for
   * each. Near {@link DeviceInfo.Limits#queueDepth()} a device may hold fewer: ConnectX holds a
   * quarter of that.
   */
  public QueuePairOptions withSendDepth(int depth) {
    return new QueuePairOptions(settings.with(SEND_DEPTH, depth, 1, 1 << 24));
  }

  /** Returns what {@link #withSendDepth} set. */
  public int sendDepth() {
    return settings
        .get(SEND_DEPTH)
        .orElse(settings.get(LAYER).isPresent() ? LAYERS_SEND_DEPTH : USUAL_SEND_DEPTH);
  }

  /**
   * Sets how many receives the device holds. More wait in the backlog. The default is 256. A
   * message channel or byte stream uses from 4 to 16.
   */
  public QueuePairOptions withReceiveDepth(int depth) {
    return new QueuePairOptions(settings.with(RECEIVE_DEPTH, depth, 1, 1 << 24));
  }

  /** Returns what {@link #withReceiveDepth} set. */
  public int receiveDepth() {
    return settings.get(RECEIVE_DEPTH);
  }

  /**
   * Sets how many operations may wait on each side before one fails as {@code OVERLOADED}. The
   * default is 1,048,576.
   */
  public QueuePairOptions withBacklogLimit(int operations) {
    return new QueuePairOptions(settings.with(BACKLOG_LIMIT, operations, 0, Integer.MAX_VALUE));
  }

  /** Returns what {@link #withBacklogLimit} set. */
  public int backlogLimit() {
    return settings.get(BACKLOG_LIMIT);
  }

  /**
   * Sets the longest scatter/gather list. The default is 4. A device that takes fewer lowers it.
   */
  public QueuePairOptions withMaxSlices(int slices) {
    return new QueuePairOptions(settings.with(MAX_SLICES, slices, 1, 1024));
  }

  /** Returns what {@link #withMaxSlices} set. */
  public int maxSlices() {
    return settings.get(MAX_SLICES);
  }

  /**
   * Sets the size up to which sends and writes of one slice go inline, where the device allows. The
   * default is 60, since 61 to 124 double the memory that the send side takes on ConnectX.
   */
  public QueuePairOptions withInlineBytes(int bytes) {
    return new QueuePairOptions(settings.with(INLINE_BYTES, bytes, 0, 4096));
  }

  /** Returns what {@link #withInlineBytes} set. */
  public int inlineBytes() {
    return settings.get(INLINE_BYTES);
  }

  /**
   * Caps the reads and atomics on the wire at once; the device and the peer may lower it. The
   * default is 16. With 0 on either end, reads and atomics are refused.
   */
  public QueuePairOptions withReadDepth(int depth) {
    return new QueuePairOptions(settings.with(READ_DEPTH, depth, 0, 255));
  }

  /** Returns what {@link #withReadDepth} set. */
  public int readDepth() {
    return settings.get(READ_DEPTH);
  }

  /** Sets the service level, from 0 (the default) to 15. */
  public QueuePairOptions withServiceLevel(int level) {
    return new QueuePairOptions(settings.with(SERVICE_LEVEL, level, 0, 15));
  }

  /** Returns what {@link #withServiceLevel} set. */
  public int serviceLevel() {
    return settings.get(SERVICE_LEVEL);
  }

  /**
   * Sets the traffic class, from 0 (the default) to 255. On RoCE v2 it is DSCP times 4, plus ECN.
   */
  public QueuePairOptions withTrafficClass(int trafficClass) {
    return new QueuePairOptions(settings.with(TRAFFIC_CLASS, trafficClass, 0, 255));
  }

  /** Returns what {@link #withTrafficClass} set. */
  public int trafficClass() {
    return settings.get(TRAFFIC_CLASS);
  }

  /**
   * Sets how many routers a packet may cross on InfiniBand. The default is 64. On RoCE, Linux takes
   * the limit from its own route.
   */
  public QueuePairOptions withHopLimit(int hops) {
    return new QueuePairOptions(settings.with(HOP_LIMIT, hops, 1, 255));
  }

  /** Returns what {@link #withHopLimit} set. */
  public int hopLimit() {
    return settings.get(HOP_LIMIT);
  }

  /**
   * Fixes the InfiniBand partition by its key, such as {@code 0x8001}; the top bit, which marks a
   * full member, does not matter. By default an {@link Acceptor} and a {@link Connector} agree on a
   * partition, and any other queue pair takes the first in which its port is a full member. Other
   * networks ignore this, and so does rdma_cm, which takes the partition of the IP address.
   */
  public QueuePairOptions withPartitionKey(int key) {
    return new QueuePairOptions(settings.with(PARTITION_KEY, key, 1, 0xffff));
  }

  /** Returns what {@link #withPartitionKey} set. */
  public OptionalInt partitionKey() {
    return settings.getInt(PARTITION_KEY);
  }

  /** Sets how often an unacknowledged packet is sent again, from 0 to 7 (the default). */
  public QueuePairOptions withRetryCount(int retries) {
    return new QueuePairOptions(settings.with(RETRY_COUNT, retries, 0, 7));
  }

  /** Returns what {@link #withRetryCount} set. */
  public int retryCount() {
    return settings.get(RETRY_COUNT);
  }

  /**
   * Sets how often a send that finds no receive is tried again, from 0 to 6, or 7 (the default) for
   * ever.
   */
  public QueuePairOptions withRnrRetryCount(int retries) {
    return new QueuePairOptions(settings.with(RNR_RETRY_COUNT, retries, 0, 7));
  }

  /** Returns what {@link #withRnrRetryCount} set. */
  public int rnrRetryCount() {
    return settings.get(RNR_RETRY_COUNT);
  }

  /**
   * Caps the MTU at 256, 512, 1024, 2048 or 4096 bytes (the default); the port and the peer may
   * lower it.
   */
  public QueuePairOptions withMtu(int bytes) {
    return new QueuePairOptions(settings.with(MTU, Checks.mtu(bytes)));
  }

  /** Returns what {@link #withMtu} set. */
  public int mtu() {
    return settings.get(MTU);
  }

  /**
   * Sets how long the device waits for an acknowledgement before it retries. It is rounded up to
   * 4.096 microseconds times a power of two. The default is 1 second, which verbs calls 18, so that
   * the default retries outlast a gap of 7 seconds in the network. A shorter one recovers sooner
   * from the loss of a message's last packet. With the default, a connection through rdma_cm keeps
   * the time-out of its route if that is longer.
   */
  public QueuePairOptions withAckTimeout(Duration timeout) {
    return new QueuePairOptions(settings.with(ACK_TIMEOUT, Checks.positive("ackTimeout", timeout)));
  }

  /** Returns what {@link #withAckTimeout} set. */
  public Duration ackTimeout() {
    return settings.get(ACK_TIMEOUT);
  }

  /**
   * Breaks the queue pair with {@code TIMEOUT} when it has had something to send for this long, and
   * none of it has moved: the peer posts no receive, or has stopped reading its message channel or
   * stream. By default it waits for ever.
   */
  public QueuePairOptions withStallTimeout(Duration timeout) {
    return new QueuePairOptions(
        settings.with(STALL_TIMEOUT, Checks.positive("stallTimeout", timeout)));
  }

  /** Returns what {@link #withStallTimeout} set. */
  public Optional<Duration> stallTimeout() {
    return settings.get(STALL_TIMEOUT);
  }

  /**
   * Sets where the send side completes. By default the device supplies a queue on its default
   * poller.
   */
  public QueuePairOptions withSendCompletionQueue(CompletionQueue queue) {
    return new QueuePairOptions(settings.with(SEND_COMPLETION_QUEUE, queue));
  }

  /** Returns what {@link #withSendCompletionQueue} set. */
  public Optional<CompletionQueue> sendCompletionQueue() {
    return settings.get(SEND_COMPLETION_QUEUE);
  }

  /** Sets where receives complete. By default the device supplies a queue on its default poller. */
  public QueuePairOptions withReceiveCompletionQueue(CompletionQueue queue) {
    return new QueuePairOptions(settings.with(RECEIVE_COMPLETION_QUEUE, queue));
  }

  /** Returns what {@link #withReceiveCompletionQueue} set. */
  public Optional<CompletionQueue> receiveCompletionQueue() {
    return settings.get(RECEIVE_COMPLETION_QUEUE);
  }

  /**
   * Takes receives from a shared queue of the same domain. {@link QueuePair#recv} then fails as
   * {@code UNSUPPORTED}.
   */
  public QueuePairOptions withSharedReceiveQueue(SharedReceiveQueue queue) {
    return new QueuePairOptions(settings.with(SHARED_RECEIVE_QUEUE, queue));
  }

  /** Returns what {@link #withSharedReceiveQueue} set. */
  public Optional<SharedReceiveQueue> sharedReceiveQueue() {
    return settings.get(SHARED_RECEIVE_QUEUE);
  }

  /**
   * Gives the queue pair a {@link QueuePair#channel()}; both ends must. The channel posts its
   * receives before the connection is made, and owns them: the queue pair's own sends, receives and
   * immediates fail as {@code UNSUPPORTED}.
   *
   * @throws IllegalArgumentException if these options have a byte stream
   */
  public QueuePairOptions withMessageChannel(ChannelOptions options) {
    return withLayer(options);
  }

  /** Returns what {@link #withMessageChannel} set. */
  public Optional<ChannelOptions> messageChannel() {
    return layer(ChannelOptions.class);
  }

  /**
   * Gives the queue pair a {@link QueuePair#stream()}; both ends must. Like a message channel, and
   * in place of one, it owns the queue pair's sends and receives.
   *
   * @throws IllegalArgumentException if these options have a message channel
   */
  public QueuePairOptions withByteStream(StreamOptions options) {
    return withLayer(options);
  }

  /** Returns what {@link #withByteStream} set. */
  public Optional<StreamOptions> byteStream() {
    return layer(StreamOptions.class);
  }

  private <T> Optional<T> layer(Class<T> kind) {
    return settings.get(LAYER).filter(kind::isInstance).map(kind::cast);
  }

  QueuePairOptions withLayer(Options layer) {
    checkSameKind(layer);
    return new QueuePairOptions(settings.with(LAYER, layer));
  }

  /** Returns these options, with the given layer unless they have their own. */
  QueuePairOptions orLayer(Options layer) {
    checkSameKind(layer);
    return withLayer(settings.get(LAYER).orElse(layer));
  }

  private void checkSameKind(Options layer) {
    if (!settings
        .get(LAYER)
        .orElse(layer)
        .getClass()
        .isInstance(requireNonNull(layer, "options"))) {
      throw new IllegalArgumentException(
          "a queue pair has a message channel or a byte stream, not both; leave out withMessageChannel or withByteStream");
    }
  }

  /** Sets where both sides complete. */
  public QueuePairOptions withCompletionQueue(CompletionQueue queue) {
    return withSendCompletionQueue(queue).withReceiveCompletionQueue(queue);
  }
}
