package io.rdmaasync.internal.monitor;

import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.queue.NamedException;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.LimitedLog;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** The log lines of a connection's life. */
final class ConnectionLog {
  private static final Logger LOG = LoggerFactory.getLogger(QueuePair.class);
  private static final LimitedLog DETAILS = new LimitedLog(LOG, Level.DEBUG, 1000);
  private static final LimitedLog WARNINGS = new LimitedLog(LOG, Level.WARN, 10);

  /** A program that was between two calls when its connection broke gets this long to notice. */
  private static final Duration TIME_TO_NOTICE = Duration.ofSeconds(1);

  private ConnectionLog() {}

  static void opened(ConnectionMonitor connection) {
    if (DETAILS.isEnabled()) {
      DETAILS.write("Opened " + connection, null);
    }
  }

  static void ended(
      ConnectionMonitor connection,
      RdmaException cause,
      Duration lifetime,
      BooleanSupplier deviceIsClosed) {
    if (DETAILS.isEnabled()) {
      DETAILS.write(
          ("Closed " + connection + " after " + lifetime.toMillis() + " ms")
              + (" and " + connection.queueCounters().bytes() + " bytes, " + explain(cause)),
          null);
    }
    if (cause.kind() == Kind.CLOSED
        || cause.kind() == Kind.PEER_CLOSED
        || connection.userKnowsOf(cause)) {
      return;
    }
    Runnable warnUnlessNoticed =
        () -> {
          if (!connection.userKnowsOf(cause) && !deviceIsClosed.getAsBoolean()) {
            WARNINGS.write("The " + connection + " broke " + explain(cause), null);
          }
        };
    var _ = LibraryThreads.schedule(warnUnlessNoticed, TIME_TO_NOTICE);
  }

  private static String explain(RdmaException cause) {
    return "with " + cause.kind() + ": " + NamedException.withoutName(cause).getMessage();
  }
}
