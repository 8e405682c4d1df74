package io.rdmaasync.internal.connect;

import io.rdmaasync.Acceptor;
import java.io.IOException;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Warnings that peers can cause, and so must not be able to flood the log with. */
final class FailureLog {
  private static final Logger LOG = LoggerFactory.getLogger(Acceptor.class);
  private static final int WARNINGS_PER_WINDOW = 10;
  private static final long WINDOW_NANOS = Duration.ofMinutes(1).toNanos();

  private long windowStart = System.nanoTime();
  private int warnings;

  static void debug(String what, Throwable error) {
    if (LOG.isDebugEnabled()) {
      LOG.debug("{}: {}", what, ErrorText.of(error));
    }
  }

  void warn(String what, Throwable error) {
    int count = count();
    if (count > WARNINGS_PER_WINDOW) {
      debug(what, error);
      return;
    }
    String note = count == WARNINGS_PER_WINDOW ? " (for a minute, more go to the debug log)" : "";
    // A socket's or TLS's error adds nothing to the message, and may quote the peer.
    Throwable cause = error.getCause() instanceof IOException ? null : error.getCause();
    LOG.warn(what + ": " + ErrorText.of(error) + note, cause);
  }

  private synchronized int count() {
    long now = System.nanoTime();
    if (now - windowStart >= WINDOW_NANOS) {
      windowStart = now;
      warnings = 0;
    }
    return ++warnings;
  }
}
