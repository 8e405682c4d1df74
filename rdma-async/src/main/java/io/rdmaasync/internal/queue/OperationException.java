package io.rdmaasync.internal.queue;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Status;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * The failure of one operation. It has no stack trace, which would only show the poller, and builds
 * its message on demand: a million backlogged operations may fail at once.
 */
public final class OperationException extends RdmaException {
  private static final long serialVersionUID = 1;

  private final String operation;
  private final String reason;
  private final int status;
  private final @Nullable String peer;
  private final boolean posted;
  private final int batchIndex;

  /** A negative status or batch index stands for none. */
  public OperationException(
      Kind kind,
      String operation,
      String reason,
      @Nullable Throwable cause,
      int status,
      @Nullable String peer,
      boolean posted,
      int batchIndex) {
    super(kind, reason, cause);
    this.operation = operation;
    this.reason = reason;
    this.status = status;
    this.peer = peer;
    this.posted = posted;
    this.batchIndex = batchIndex;
  }

  /** Returns the failure of an operation that was itself not at fault. */
  public static OperationException because(
      String operation,
      RdmaException cause,
      @Nullable String peer,
      boolean posted,
      int batchIndex) {
    return new OperationException(
        kindForOthers(cause),
        operation,
        reasonForOthers(cause),
        cause,
        -1,
        peer,
        posted,
        batchIndex);
  }

  /** Returns why a queue pair ended, as told to the calls that had no part in it. */
  public static RdmaException forOthers(RdmaException cause) {
    Kind kind = kindForOthers(cause);
    return kind == cause.kind() ? cause : new RdmaException(kind, reasonForOthers(cause), cause);
  }

  private static Kind kindForOthers(RdmaException cause) {
    return switch (cause.kind()) {
      case ACCESS, RECEIVE_TOO_SMALL, NO_RECEIVE -> Kind.BROKEN;
      default -> cause.kind();
    };
  }

  private static String reasonForOthers(RdmaException cause) {
    return cause instanceof OperationException first
        ? first.asCause()
        : String.valueOf(cause.getMessage());
  }

  private String asCause() {
    return ("an earlier " + operation + " broke the queue pair: " + reason).intern();
  }

  @Override
  public String getMessage() {
    return operation
        + (batchIndex < 0 ? "" : " (operation " + batchIndex + " of a batch)")
        + " failed"
        + (status < 0 ? "" : " with completion status " + status + " (" + Status.name(status) + ")")
        + ": "
        + reason
        + (peer == null ? "" : " [peer " + peer + "]");
  }

  @Override
  public synchronized Throwable fillInStackTrace() {
    return this;
  }

  @Override
  public Optional<String> operation() {
    return Optional.of(operation);
  }

  @Override
  public OptionalInt status() {
    return status < 0 ? OptionalInt.empty() : OptionalInt.of(status);
  }

  @Override
  public Optional<String> peer() {
    return Optional.ofNullable(peer);
  }

  @Override
  public boolean mayHaveTakenEffect() {
    return posted;
  }

  @Override
  public OptionalInt batchIndex() {
    return batchIndex < 0 ? OptionalInt.empty() : OptionalInt.of(batchIndex);
  }
}
