package io.rdmaasync;

import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * Why a call failed. {@link #mayHaveTakenEffect()} is false only if its handler has not run and
 * never will, so that it is safe to make again.
 */
public final class CallException extends RdmaException {
  private static final long serialVersionUID = 2;

  private final String server;
  private final boolean mayHaveRun;
  private final @Nullable String handlerError;
  private final @Nullable Integer neededBytes;

  /**
   * Creates an exception, as the library does and as a test's stand-in for a client may. The last
   * four arguments are what {@link #peer()}, {@link #mayHaveTakenEffect()}, {@link #handlerError()}
   * and {@link #neededBytes()} return.
   */
  public CallException(
      Kind kind,
      String message,
      @Nullable Throwable cause,
      String server,
      boolean mayHaveRun,
      @Nullable String handlerError,
      @Nullable Integer neededBytes) {
    super(kind, message, cause);
    this.server = server;
    this.mayHaveRun = mayHaveRun;
    this.handlerError = handlerError;
    this.neededBytes = neededBytes;
  }

  /**
   * Returns the text that the handler gave to {@link Call#fail}, if it did. The kind is then {@code
   * HANDLER_FAILED}. The text has one line and at most 1,024 bytes of UTF-8.
   */
  public Optional<String> handlerError() {
    return Optional.ofNullable(handlerError);
  }

  /**
   * Returns the length of the reply, if the call failed because that did not fit. The kind is then
   * {@code TOO_LARGE}.
   */
  public OptionalInt neededBytes() {
    return neededBytes == null ? OptionalInt.empty() : OptionalInt.of(neededBytes);
  }

  @Override
  public Optional<String> operation() {
    return Optional.of("call");
  }

  @Override
  public Optional<String> peer() {
    return Optional.of(server);
  }

  @Override
  public boolean mayHaveTakenEffect() {
    return mayHaveRun;
  }

  @Override
  @SuppressWarnings("OverrideThrowableToString") // the superclass's form, under this name
  public String toString() {
    return CallException.class.getName() + " (" + kind() + "): " + getMessage();
  }
}
