package io.rdmaasync.internal.connect;

import io.rdmaasync.Acceptor;
import io.rdmaasync.internal.runtime.LimitedLog;
import java.io.IOException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Warnings that peers can cause, and so must not be able to flood the log with. */
final class FailureLog {
  private static final Logger LOG = LoggerFactory.getLogger(Acceptor.class);
  private static final LimitedLog DETAILS = new LimitedLog(LOG, Level.DEBUG, 1000);

  private final LimitedLog warnings = new LimitedLog(LOG, Level.WARN, 10);

  static void debug(String what, Throwable error) {
    if (DETAILS.isEnabled()) {
      DETAILS.write(what + ": " + ErrorText.of(error), null);
    }
  }

  void warn(String what, Throwable error) {
    // A socket's or TLS's error adds nothing to the message, and may quote the peer.
    Throwable cause = error.getCause() instanceof IOException ? null : error.getCause();
    if (!warnings.write(what + ": " + ErrorText.of(error), cause)) {
      debug(what, error);
    }
  }
}
