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
public final class OperationException extends NamedException {
  private static final long serialVersionUID = 2;

  private final String operation;
  private final int status;
  private final boolean posted;
  private final int batchIndex;

  /** A negative status or batch index stands for none. */
  public OperationException(
      Kind kind,
      String operation,
      String reason,
      @Nullable Throwable cause,
      int status,
      Origin origin,
      boolean posted,
      int batchIndex) {
    super(kind, reason, cause, origin);
    this.operation = operation;
    this.status = status;
    this.posted = posted;
    this.batchIndex = batchIndex;
  }

  /** Returns the failure of an operation that was itself not at fault. */
  public static OperationException because(
      String operation, RdmaException cause, Origin origin, boolean posted, int batchIndex) {
    return new OperationException(
        kindForOthers(cause),
        operation,
        reasonForOthers(cause),
        cause,
        -1,
        origin,
        posted,
        batchIndex);
  }

  /** Returns why a queue pair ended, as told to the calls that had no part in it. */
  public static RdmaException forOthers(RdmaException cause) {
    Kind kind = kindForOthers(cause);
    Origin origin = cause instanceof NamedException named ? named.origin : Origin.NONE;
    return kind == cause.kind()
        ? cause
        : new NamedException(kind, reasonForOthers(cause), cause, origin);
  }

  private static Kind kindForOthers(RdmaException cause) {
    return switch (cause.kind()) {
      case ACCESS, RECEIVE_TOO_SMALL, NO_RECEIVE -> Kind.BROKEN;
      default -> cause.kind();
    };
  }

  private static String reasonForOthers(RdmaException cause) {
    if (cause instanceof OperationException first) {
      return first.asCause();
    }
    return cause instanceof NamedException named
        ? named.reason
        : String.valueOf(cause.getMessage());
  }

  private String asCause() {
    return ("an earlier " + operation + " broke the queue pair: " + reason).intern();
  }

  @Override
  NamedException from(Origin other) {
    return new OperationException(
        kind(), operation, reason, getCause(), status, other, posted, batchIndex);
  }

  @Override
  String describe() {
    return operation
        + (batchIndex < 0 ? "" : " (operation " + batchIndex + " of a batch)")
        + " failed"
        + (status < 0 ? "" : " with completion status " + status + " (" + Status.name(status) + ")")
        + ": "
        + reason;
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
  public boolean mayHaveTakenEffect() {
    return posted;
  }

  @Override
  public OptionalInt batchIndex() {
    return batchIndex < 0 ? OptionalInt.empty() : OptionalInt.of(batchIndex);
  }
}
