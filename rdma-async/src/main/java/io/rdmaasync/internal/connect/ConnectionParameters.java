package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.engine.Connection;

/** The domain and options of one connection, with any changes by the admission hook. */
public record ConnectionParameters(ProtectionDomain domain, ConnectionOptions options) {
  /** Creates the queue pair and does {@link #prepare}. */
  public Connection create(Attempt attempt) {
    attempt.step("creating the queue pair");
    return prepare(Connection.create(domain, options.queuePair()), attempt);
  }

  /** Makes the connection and the attempt end with each other, and runs {@code beforeConnect}. */
  public Connection prepare(Connection connection, Attempt attempt) {
    attempt.onFailure(connection::abort);
    attempt.interruptOn(connection.closed());
    connection.reserve();
    attempt.step("running beforeConnect");
    try {
      options.beforeConnect().ifPresent(step -> step.accept(connection.queuePair()));
    } catch (RuntimeException e) {
      Kind kind = e instanceof RdmaException known ? known.kind() : Kind.REJECTED;
      throw new RdmaException(kind, "beforeConnect failed: " + ErrorText.of(e), e);
    }
    attempt.step("choosing the queue pair's address");
    return connection;
  }
}
