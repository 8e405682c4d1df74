package io.rdmaasync;

import static java.util.Objects.requireNonNull;

import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Why something failed. Branch on {@link #kind()}; the message names the cause and the cure. */
public class RdmaException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The kinds of failure. They are the same on every device. */
  public enum Kind {
    /** There is no library, device, permission or active port. */
    UNAVAILABLE,
    /** The device or the machine cannot do what was asked. */
    UNSUPPORTED,
    /** Something ran out, such as lockable memory, heap, file descriptors or room on a queue. */
    RESOURCES,
    /**
     * The peer cannot be reached, over TCP or over the RDMA path, or an address cannot be bound.
     */
    UNREACHABLE,
    /** The peer refused the connection, or the two ends do not fit. */
    REJECTED,
    /** The peer does not speak the protocol. */
    PROTOCOL,
    /** A deadline or the stall time-out passed. */
    TIMEOUT,
    /** The queue pair is not connected yet. */
    NOT_CONNECTED,
    /** The backlog is full. The operation was not started, and the queue pair is still good. */
    OVERLOADED,
    /** A wrong key, a missing right, or bytes outside the region. */
    ACCESS,
    /** The message did not fit its receive. */
    RECEIVE_TOO_SMALL,
    /** The peer posted no receive within the retries that were set. */
    NO_RECEIVE,
    /** A message landed in a receive that had been cancelled, had timed out or was passed over. */
    MESSAGE_LOST,
    /** The queue pair broke for another operation's error (see the cause), or for the peer's. */
    BROKEN,
    /** The port went down, or the device failed or refused. */
    DEVICE,
    /** The peer shut the connection down in order. Nothing was lost. */
    PEER_CLOSED,
    /** The peer aborted, crashed, froze or was cut off. */
    PEER_LOST,
    /** The object, or memory that the operation needs, was closed on this side. */
    CLOSED,
    /** A call's handler threw, failed the call, or gave no reply. The connection is still good. */
    HANDLER_FAILED,
    /** A message or a call's body is above the other end's limit. The connection is still good. */
    TOO_LARGE
  }

  private final Kind kind;

  /** Creates an exception without a cause. */
  public RdmaException(Kind kind, String message) {
    this(kind, message, null);
  }

  /** Creates an exception. */
  public RdmaException(Kind kind, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.kind = requireNonNull(kind, "kind");
  }

  /** Returns the kind of failure. */
  public final Kind kind() {
    return kind;
  }

  /** Returns the failed operation by its method's name, such as {@code write}, if one failed. */
  public Optional<String> operation() {
    return Optional.empty();
  }

  /** Returns the device's {@code ibv_wc_status}, if it gave one. It is not an errno. */
  public OptionalInt status() {
    return OptionalInt.empty();
  }

  /** Returns the peer's addresses as text, if the failure has a peer. */
  public Optional<String> peer() {
    return Optional.empty();
  }

  /**
   * Returns whether the operation may have changed memory, here or at the peer, though it failed.
   */
  public boolean mayHaveTakenEffect() {
    return false;
  }

  /** Returns which operation of a {@link Batch} failed, from 0, if one did. */
  public OptionalInt batchIndex() {
    return OptionalInt.empty();
  }

  /** Returns this class's name, the kind and the message. */
  @Override
  @SuppressWarnings("OverrideThrowableToString") // the subclasses' names mean nothing to a user
  public String toString() {
    return RdmaException.class.getName() + " (" + kind + "): " + getMessage();
  }
}
