package io.rdmaasync.internal.connect;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.connect.Dialer.Dialed;
import io.rdmaasync.internal.runtime.Handover;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Makes one connection for a Netty channel: over RDMA, or else over TCP if that is allowed.
 *
 * @param domain it may block, and throws {@link RdmaException} if there is no device
 * @param sockets yields an unconnected socket for each try
 * @param bound whether those sockets have a local address that the user chose
 */
public record SocketConnector(
    Supplier<? extends ProtectionDomain> domain,
    Supplier<SocketChannel> sockets,
    boolean bound,
    InetSocketAddress address,
    ConnectionOptions options) {
  public SocketConnector {
    Protocols.check(options);
  }

  /** Connects over RDMA. Never blocks, and cancelling the future leaves nothing behind. */
  public CompletableFuture<Established> connect() {
    var result = new CompletableFuture<Established>();
    start(result, options.connectTimeout(), attempt -> overRdma(attempt, null))
        .onFailure(result::completeExceptionally);
    return result;
  }

  /**
   * Does {@link #connect} with half of the time-out, and after any failure opens a new, plain
   * socket. The first socket cannot be reused, since the peer may have taken the magic for data.
   *
   * @param patience how long a server may be silent before it is taken for a plain one
   */
  public CompletableFuture<Established> connectOrFallBack(Duration patience) {
    var result = new CompletableFuture<Established>();
    long start = System.nanoTime();
    tryRdma(
        result,
        patience,
        why ->
            fallBack(result, options.connectTimeout().minusNanos(System.nanoTime() - start), why));
    return result;
  }

  /** Does {@link #connectOrFallBack}, but fails where that would open the plain socket. */
  public CompletableFuture<Established> connectOrGiveWay(Duration patience) {
    var result = new CompletableFuture<Established>();
    tryRdma(
        result,
        patience,
        why -> result.completeExceptionally(new RdmaException(Kind.UNREACHABLE, why)));
    return result;
  }

  /** Connects over TCP at once, to a server that the {@link PeerList} lacks. */
  public CompletableFuture<Established> connectUnlisted() {
    TcpFallback.check(options);
    var result = new CompletableFuture<Established>();
    fallBack(result, options.connectTimeout(), PeerList.NOT_LISTED);
    return result;
  }

  private void tryRdma(
      CompletableFuture<Established> result, Duration patience, Consumer<String> otherwise) {
    TcpFallback.check(options);
    var trial = new TrialHandshake(KnownServers.OF_THIS_PROCESS, address, patience);
    String earlier = trial.known().whyPlain(address);
    if (earlier != null) {
      otherwise.accept("a moment ago, " + earlier);
      return;
    }
    start(result, options.connectTimeout().dividedBy(2), attempt -> overRdma(attempt, trial))
        .onFailure(
            cause -> {
              if (!result.isDone()) {
                otherwise.accept(ErrorText.of(cause));
              }
            });
  }

  private static Attempt start(
      CompletableFuture<Established> result, Duration timeout, Function<Attempt, Established> way) {
    var attempt = Attempt.within(timeout);
    LibraryThreads.whenDone(
        result, (_, _) -> attempt.fail(new RdmaException(Kind.CLOSED, "connect() was given up")));
    attempt.run(
        () -> {
          Established connection = way.apply(attempt);
          if (!attempt.succeed() || !Handover.give(result, connection)) {
            connection.close();
          }
        });
    return attempt;
  }

  private Established overRdma(Attempt attempt, @Nullable TrialHandshake trial) {
    attempt.step("opening the device");
    ProtectionDomain opened =
        attempt.await(CompletableFuture.supplyAsync(domain, LibraryThreads.slow()));
    var parameters = new ConnectionParameters(opened, options);
    Transport transport = Protocols.choose(opened.device().info(), options);
    if (!(transport instanceof NativeTransport)) {
      if (bound) {
        throw new RdmaException(
            Kind.UNSUPPORTED,
            "only Protocol.NATIVE can connect from a chosen local address; leave that address out");
      }
      if (trial != null) {
        // rdma_cm has no early answer, so a plain server shows only by the time-out.
        attempt.onFailure(
            cause -> {
              if (cause.kind() == Kind.TIMEOUT) {
                trial.known().notePlain(address, ErrorText.of(cause));
              }
            });
      }
      return transport.connect(address, parameters, attempt);
    }
    Dialed dialed = dial(attempt);
    if (trial != null) {
      return trial.connect(dialed, parameters, attempt);
    }
    var handshake = Handshake.announced(dialed, attempt, options);
    handshake.start(wire -> Tls.asClient(wire, options, address));
    return handshake.connect(parameters);
  }

  private void fallBack(CompletableFuture<Established> result, Duration timeout, String why) {
    start(
            result,
            timeout,
            attempt -> new Established.Tcp(dial(attempt), ByteBuffer.allocate(0), why))
        .onFailure(result::completeExceptionally);
  }

  private Dialed dial(Attempt attempt) {
    return Dialer.dial(Dialer.resolve(address, attempt), address.getPort(), attempt, sockets);
  }
}
