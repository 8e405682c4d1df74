package io.rdmaasync.internal.queue;

import io.rdmaasync.RdmaException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A failure whose message ends with the name of its queue pair. */
public sealed class NamedException extends RdmaException permits OperationException {
  private static final long serialVersionUID = 1;

  final String reason;
  final Origin origin;

  NamedException(Kind kind, String reason, @Nullable Throwable cause, Origin origin) {
    super(kind, reason, cause);
    this.reason = reason;
    this.origin = origin;
  }

  /** Returns the error with this origin, unless it has one. */
  public static RdmaException of(RdmaException error, Origin origin) {
    if (error instanceof NamedException) {
      return error;
    }
    var named =
        new NamedException(
            error.kind(), String.valueOf(error.getMessage()), error.getCause(), origin);
    named.setStackTrace(error.getStackTrace());
    return named;
  }

  /** Returns the error as a peer may hear it. The name stays here, since it has the label. */
  public static RdmaException withoutName(RdmaException error) {
    return error instanceof NamedException named
        ? named.from(new Origin(null, named.origin.peer()))
        : error;
  }

  NamedException from(Origin other) {
    return new NamedException(kind(), reason, getCause(), other);
  }

  /** Returns the message up to the name. */
  String describe() {
    return reason;
  }

  @Override
  public final String getMessage() {
    return origin.name() == null ? describe() : describe() + " [" + origin.name() + "]";
  }

  @Override
  public final Optional<String> peer() {
    return Optional.ofNullable(origin.peer());
  }
}
