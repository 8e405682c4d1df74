package io.rdmaasync.tools.cli;

import io.rdmaasync.RdmaException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Locale;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** Ends a command with one line that names the cause and the cure, and an exit code. */
public final class ToolException extends RuntimeException {
  /** Why the command did not succeed. */
  public enum Kind {
    /** Anything that has no kind of its own. */
    FAILED(1),
    /** Ctrl-C or SIGTERM cut the work short. */
    INTERRUPTED(1),
    /** The command line is wrong, or does not fit the peer's. */
    BAD_USAGE(2),
    /** The measurement worked, and is worse than was asked for. */
    MISSED_THRESHOLD(3);

    private final int exitCode;

    Kind(int exitCode) {
      this.exitCode = exitCode;
    }

    /** Returns the process's exit code. */
    public int exitCode() {
      return exitCode;
    }

    /** Returns the {@code status} of a JSON result. */
    public String status() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private final Kind kind;

  /** Creates an exception of any kind. */
  public ToolException(Kind kind, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.kind = kind;
  }

  /** Returns a failure: exit code 1. */
  public static ToolException failed(String message) {
    return new ToolException(Kind.FAILED, message, null);
  }

  /** Returns a usage error: exit code 2. */
  public static ToolException usage(String message) {
    return new ToolException(Kind.BAD_USAGE, message, null);
  }

  /** Returns a missed threshold: exit code 3. */
  public static ToolException missedThreshold(String message) {
    return new ToolException(Kind.MISSED_THRESHOLD, message, null);
  }

  /** Returns the end of a run that was stopped early: exit code 1. */
  public static ToolException interrupted() {
    return new ToolException(Kind.INTERRUPTED, "interrupted before the end of the run", null);
  }

  /** Turns anything thrown into a message for the user, without the wrappers that futures add. */
  public static ToolException from(Throwable thrown) {
    Throwable cause = thrown;
    while ((cause instanceof CompletionException
            || cause instanceof ExecutionException
            || cause instanceof UncheckedIOException)
        && cause.getCause() != null) {
      cause = cause.getCause();
    }
    if (cause instanceof ToolException known) {
      return known;
    }
    if (cause instanceof OutOfMemoryError) {
      return new ToolException(
          Kind.FAILED,
          "out of memory (" + cause.getMessage() + "); ask for less, or set JAVA_OPTS=-Xmx...",
          cause);
    }
    boolean explained =
        cause instanceof RdmaException
            || cause instanceof IOException
            || cause instanceof IllegalArgumentException;
    String message = cause.getMessage();
    return new ToolException(
        Kind.FAILED,
        explained && message != null ? message : cause + " (RDMA_ASYNC_DEBUG=1 shows where)",
        cause);
  }

  /** Returns why the command did not succeed. */
  public Kind kind() {
    return kind;
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }
}
