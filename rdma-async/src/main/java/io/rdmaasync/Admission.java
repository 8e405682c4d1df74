package io.rdmaasync;

import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * The answer to a {@link ConnectionRequest}. What an acceptance does not set comes from the
 * acceptor. Immutable.
 *
 * @see ConnectionOptions#withAdmission
 */
public final class Admission extends Options {
  private static final Settings.OptionalKey<String> REJECTION =
      new Settings.OptionalKey<>("rejection");
  private static final Settings.OptionalKey<ProtectionDomain> DOMAIN =
      new Settings.OptionalKey<>("domain");
  private static final Settings.OptionalKey<QueuePairOptions> QUEUE_PAIR =
      new Settings.OptionalKey<>("queuePair");
  private static final Settings.OptionalKey<ByteBuffer> USER_DATA =
      new Settings.OptionalKey<>("userData");
  private static final Settings.OptionalKey<Consumer<QueuePair>> BEFORE_CONNECT =
      new Settings.OptionalKey<>("beforeConnect");

  private Admission(Settings settings) {
    super(settings);
  }

  /** Lets the peer in. */
  public static Admission accept() {
    return new Admission(Settings.DEFAULTS);
  }

  /**
   * Turns the peer away. Its {@code connect()} fails as {@code REJECTED} with the first 1,024 bytes
   * of the reason, or as much as the protocol can carry.
   */
  public static Admission reject(String reason) {
    return new Admission(Settings.DEFAULTS.with(REJECTION, reason));
  }

  /** Returns the reason, if this is a rejection. */
  public Optional<String> rejection() {
    return settings.get(REJECTION);
  }

  /** Makes the peer's queue pair in this domain, so that it can use no other domain's keys. */
  public Admission withDomain(ProtectionDomain domain) {
    return new Admission(settings.with(DOMAIN, domain));
  }

  /** Returns what {@link #withDomain} set. */
  public Optional<ProtectionDomain> domain() {
    return settings.get(DOMAIN);
  }

  /**
   * Sets the options of the peer's queue pair, as a later {@link ConnectionOptions#withQueuePair}
   * would.
   */
  public Admission withQueuePair(QueuePairOptions options) {
    return new Admission(settings.with(QUEUE_PAIR, options));
  }

  /** Returns what {@link #withQueuePair} set. */
  public Optional<QueuePairOptions> queuePair() {
    return settings.get(QUEUE_PAIR);
  }

  /** Sets the reply, which the peer finds in {@link ConnectionInfo#peerUserData()}. */
  public Admission withUserData(byte[] data) {
    Checks.range("the length of userData", data.length, 0, ConnectionOptions.MAX_USER_DATA_BYTES);
    return new Admission(settings.with(USER_DATA, ByteBuffer.wrap(data.clone())));
  }

  /** Returns a copy of what {@link #withUserData} set. */
  public Optional<byte[]> userData() {
    return settings.get(USER_DATA).map(Admission::copy);
  }

  private static byte[] copy(ByteBuffer buffer) {
    byte[] data = new byte[buffer.capacity()];
    buffer.get(0, data);
    return data;
  }

  /** Sets the step that runs in place of {@link ConnectionOptions#withBeforeConnect}'s. */
  public Admission withBeforeConnect(Consumer<QueuePair> step) {
    return new Admission(settings.with(BEFORE_CONNECT, step));
  }

  /** Returns what {@link #withBeforeConnect} set. */
  public Optional<Consumer<QueuePair>> beforeConnect() {
    return settings.get(BEFORE_CONNECT);
  }
}
