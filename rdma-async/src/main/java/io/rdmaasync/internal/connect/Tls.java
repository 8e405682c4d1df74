package io.rdmaasync.internal.connect;

import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.ssl.NotSslRecordException;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.SharedLoop;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLPeerUnverifiedException;

/** Adds TLS to a handshake's socket. It does not protect the RDMA traffic. */
final class Tls {
  private static final Executor TASKS = LibraryThreads.pool("rdma-tls-", 4);

  private Tls() {}

  /**
   * Secures a connector's socket if the options say so, and verifies the host name in the address.
   */
  static void asClient(
      FramedSocket<?> frames, ConnectionOptions options, InetSocketAddress address) {
    if (options.tls().isEmpty()) {
      return;
    }
    SSLEngine engine =
        options.tls().get().createSSLEngine(address.getHostString(), address.getPort());
    engine.setUseClientMode(true);
    var parameters = engine.getSSLParameters();
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    engine.setSSLParameters(parameters);
    install(frames, engine);
  }

  /** Secures an acceptor's socket if the options say so. */
  static void asServer(FramedSocket<?> frames, ConnectionOptions options) {
    if (options.tls().isEmpty()) {
      return;
    }
    SSLEngine engine = options.tls().get().createSSLEngine();
    engine.setUseClientMode(false);
    engine.setNeedClientAuth(options.mutualTls());
    install(frames, engine);
  }

  private static void install(FramedSocket<?> frames, SSLEngine engine) {
    var busy = new ReentrantLock();
    var handler =
        new SslHandler(engine, task -> delegate(task, busy)) {
          @Override
          public void channelInactive(ChannelHandlerContext context) throws Exception {
            // Closing the engine would make the loop wait for the engine's task.
            if (!busy.tryLock()) {
              context.fireChannelInactive();
              return;
            }
            try {
              super.channelInactive(context);
            } finally {
              busy.unlock();
            }
          }
        };
    handler.setHandshakeTimeoutMillis(0); // the attempt has the deadline

    frames.channel().pipeline().addFirst(handler);
  }

  /**
   * Runs a TLS engine's task on a platform thread. Signatures and the user's trust manager may take
   * long, and must hold up neither other connections' heartbeats nor the application's virtual
   * threads.
   */
  private static void delegate(Runnable task, Lock busy) {
    SharedLoop loop = SharedLoop.acquire();
    TASKS.execute(
        () -> {
          busy.lock();
          try {
            task.run();
          } finally {
            busy.unlock();
            loop.release();
          }
        });
  }

  static List<X509Certificate> peerCertificates(FramedSocket<?> frames, ConnectionOptions options) {
    if (options.tls().isEmpty()) {
      return List.of();
    }
    SslHandler handler = frames.channel().pipeline().get(SslHandler.class);
    if (handler == null) { // a closed socket has no handlers
      throw new RdmaException(Kind.PEER_LOST, "the peer hung up after its hello");
    }
    try {
      return Arrays.stream(handler.engine().getSession().getPeerCertificates())
          .map(X509Certificate.class::cast)
          .toList();
    } catch (SSLPeerUnverifiedException _) {
      return List.of();
    }
  }

  /** Returns the error, if a pipeline's event says that TLS refused the peer or was refused. */
  static Optional<RdmaException> failureIn(Object event) {
    return event instanceof SslHandshakeCompletionEvent done
            && done.cause() instanceof SSLException error
        ? Optional.of(explain(error))
        : Optional.empty();
  }

  static RdmaException explain(SSLException error) {
    return error instanceof NotSslRecordException
        ? new RdmaException(
            Kind.REJECTED, "this end uses TLS and the peer does not; set it on both or on neither")
        : new RdmaException(Kind.REJECTED, "TLS failed: " + ErrorText.of(error), error);
  }
}
