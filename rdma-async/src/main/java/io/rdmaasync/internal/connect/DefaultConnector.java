package io.rdmaasync.internal.connect;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.Descriptors;
import io.rdmaasync.internal.runtime.Handover;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.RdmaFuture;
import io.rdmaasync.internal.runtime.Shortage;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The connector of every protocol. */
public final class DefaultConnector implements Connector {
  private static final Descriptors.FirstUse FIRST_CONNECT = new Descriptors.FirstUse();

  private final ConnectionParameters parameters;
  private final InetSocketAddress address;

  public DefaultConnector(
      ProtectionDomain domain, InetSocketAddress address, ConnectionOptions options) {
    Protocols.check(options);
    this.parameters = new ConnectionParameters(requireNonNull(domain, "domain"), options);
    this.address = requireNonNull(address, "address");
  }

  @Override
  public CompletableFuture<QueuePair> connect() {
    try {
      FIRST_CONNECT.check();
      Shortage.requireHeap();
    } catch (RdmaException e) {
      return RdmaFuture.failed(e);
    }
    RdmaFuture<QueuePair> result =
        RdmaFuture.standingFor(() -> "connect to " + ErrorText.of(address));
    var attempt = Attempt.within(parameters.options().connectTimeout());
    attempt.onFailure(
        cause ->
            LibraryThreads.prompt()
                .execute(
                    () -> result.completeExceptionally(new Failure(ErrorText.of(address), cause))));
    LibraryThreads.whenDone(
        result,
        (_, error) -> {
          if (error != null) {
            attempt.fail(new RdmaException(Kind.CLOSED, "connect() was given up"));
          }
        });
    attempt.run(
        () -> {
          QueuePair queuePair = transport().connect(address, parameters, attempt).queuePair();
          if (!attempt.succeed() || !Handover.give(result, queuePair)) {
            queuePair.close();
          }
        });
    return result;
  }

  private Transport transport() {
    try {
      return Protocols.choose(parameters.domain().device().info(), parameters.options());
    } catch (IllegalArgumentException e) {
      throw new RdmaException(Kind.UNSUPPORTED, ErrorText.of(e), e);
    }
  }

  @Override
  public String toString() {
    return "Connector to " + ErrorText.of(address);
  }

  /** An attempt's failure, with the peer's name. */
  private static final class Failure extends RdmaException {
    private static final long serialVersionUID = 1;

    private final String peer;

    Failure(String peer, RdmaException cause) {
      super(
          cause.kind(), "cannot connect to " + peer + ": " + cause.getMessage(), cause.getCause());
      this.peer = peer;
      setStackTrace(cause.getStackTrace());
    }

    @Override
    public Optional<String> operation() {
      return Optional.of("connect");
    }

    @Override
    public Optional<String> peer() {
      return Optional.of(peer);
    }
  }
}
