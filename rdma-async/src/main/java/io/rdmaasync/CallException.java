package io.rdmaasync;

import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * Why a call failed. {@link #mayHaveTakenEffect()} is false only if its handler has not run and
 * never will, so that it is safe to make again.
 */
public class CallException extends RdmaException {
  private static final long serialVersionUID = 1;

  /** For the library's subclass, which knows whether the call may have run. */
  protected CallException(Kind kind, String message, @Nullable Throwable cause) {
    super(kind, message, cause);
  }

  /**
   * Returns the class and message of what the handler threw, if that is why the call failed. The
   * kind is then {@code REJECTED}. The text has one line and at most 1,024 bytes of UTF-8.
   */
  public Optional<String> handlerError() {
    return Optional.empty();
  }

  /**
   * Returns the length of the reply, if the call failed because that did not fit. The kind is then
   * {@code RECEIVE_TOO_SMALL}.
   */
  public OptionalInt neededBytes() {
    return OptionalInt.empty();
  }
}
