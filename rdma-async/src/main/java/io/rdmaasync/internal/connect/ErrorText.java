package io.rdmaasync.internal.connect;

import io.rdmaasync.internal.runtime.PrintableText;
import java.time.Duration;

/** The parts of error messages. */
public final class ErrorText {
  private ErrorText() {}

  /** Returns the message, or the class where there is none. */
  public static String of(Throwable error) {
    String message = error.getMessage();
    return PrintableText.of(message == null ? error.getClass().getName() : message);
  }

  /** Returns whole seconds or milliseconds. */
  public static String of(Duration duration) {
    return duration.toMillisPart() == 0 ? duration.toSeconds() + " s" : duration.toMillis() + " ms";
  }
}
