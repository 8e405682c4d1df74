package io.rdmaasync.internal.connect;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.connect.Dialer.Dialed;
import io.rdmaasync.internal.runtime.Descriptors;
import io.rdmaasync.internal.runtime.PrintableText;
import io.rdmaasync.internal.runtime.SharedLoop;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.SocketWatch;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A listening socket, whose peers each get an attempt. While the acceptor is at its limit on
 * handshakes, newcomers wait in the kernel's backlog.
 */
final class TcpListener implements Transport.Listener {
  /** The kernel lowers it to {@code net.core.somaxconn}. */
  private static final int BACKLOG = 65_535;

  private static final int ACCEPTS_AT_ONCE = 64;
  private static final Duration PAUSE = Duration.ofMillis(20);

  /**
   * After descriptors have run out, accepting stays off for up to so many pauses, so that the
   * handshakes under way can finish.
   */
  private static final int MAX_PAUSES = 50;

  private final ServerSocketChannel socket;
  private final InetSocketAddress localAddress;
  private final AcceptorCore acceptor;
  private final BiConsumer<Dialed, Attempt> serve;
  private final SharedLoop loop;
  private final FailureLog log = new FailureLog();
  private final SocketWatch watch;

  @SuppressWarnings("UnnecessaryLambda") // it is needed when the heap is full
  private final Runnable pause = () -> resumeAfter(PAUSE, 0);

  // Only the event loop uses the next two.
  /**
   * A descriptor that is closed when there is no other, so that a peer can be accepted and told why
   * it is refused.
   */
  private @Nullable SocketChannel spare;

  /** Whether no accept has succeeded since the last one failed. */
  private boolean acceptIsFailing;

  private TcpListener(
      SharedLoop loop,
      ServerSocketChannel socket,
      AcceptorCore acceptor,
      BiConsumer<Dialed, Attempt> serve) {
    this.loop = loop;
    this.socket = socket;
    this.localAddress = (InetSocketAddress) socket.socket().getLocalSocketAddress();
    this.acceptor = acceptor;
    this.serve = serve;
    this.watch = new SocketWatch(socket, loop, _ -> onReady());
  }

  /** Listens. {@code serve} runs on the event loop, and must see to it that the socket closes. */
  static TcpListener bind(
      InetSocketAddress address,
      boolean reusesPort,
      AcceptorCore acceptor,
      BiConsumer<Dialed, Attempt> serve) {
    SharedLoop loop = SharedLoop.acquire();
    ServerSocketChannel socket = null;
    try {
      socket = open();
      listen(socket, address, reusesPort);
      var listener = new TcpListener(loop, socket, acceptor, serve);
      listener.takeSpare();
      listener.watch.await(SelectionKey.OP_ACCEPT);
      return listener;
    } catch (RuntimeException | Error e) {
      if (socket != null) {
        Dialer.close(socket);
      }
      throw e;
    } finally {
      loop.release(); // the watch keeps it running
    }
  }

  private static ServerSocketChannel open() {
    try {
      return ServerSocketChannel.open();
    } catch (IOException e) {
      throw Descriptors.ranOut("this process", e);
    }
  }

  private static void listen(
      ServerSocketChannel socket, InetSocketAddress address, boolean reusesPort) {
    try {
      if (reusesPort) {
        socket.setOption(StandardSocketOptions.SO_REUSEPORT, true);
      }
      socket.bind(address, BACKLOG).configureBlocking(false);
    } catch (IOException | UnsupportedAddressTypeException e) {
      throw new RdmaException(
          Kind.UNREACHABLE,
          "cannot listen on %s: %s; choose a free port and an address of this host"
              .formatted(PrintableText.of(address), ErrorText.of(e)),
          e);
    }
  }

  private void onReady() {
    try {
      accept();
    } catch (RuntimeException | Error e) {
      Shortage.persist(pause); // a listener that missed this would never accept again
      Shortage.awaitHeap();
      log.warn("Accepting on " + PrintableText.of(localAddress) + " failed", e);
    }
  }

  private void accept() {
    if (!acceptor.makeRoom()) {
      pause.run();
      return;
    }
    try {
      for (int i = 0; i < ACCEPTS_AT_ONCE && acceptor.hasRoom(); i++) {
        SocketChannel peer = socket.accept();
        acceptIsFailing = false;
        if (peer == null) {
          break;
        }
        begin(peer, null);
      }
      watch.await(SelectionKey.OP_ACCEPT);
    } catch (IOException e) {
      freeDescriptors(Descriptors.ranOut("the acceptor", e));
    }
  }

  /** Starts a peer's handshake. With a refusal, the handshake only sends that and ends. */
  private void begin(SocketChannel peer, @Nullable RdmaException refusal) {
    Attempt attempt = null;
    try {
      var dialed = Dialed.of(peer);
      attempt = acceptor.arrive(dialed.peer());
      if (refusal != null) {
        attempt.fail(refusal);
      }
      serve.accept(dialed, attempt);
    } catch (IOException | RuntimeException | Error e) {
      Shortage.awaitHeap();
      Dialer.close(peer);
      if (attempt != null) {
        attempt.fail(Shortage.explain(e));
      } else {
        log.warn("Accepting on " + PrintableText.of(localAddress) + " failed", e);
      }
    }
  }

  /**
   * Handles a lack of file descriptors. A connection may need a second one, so if all handshakes
   * went on, none might finish. So half of them are ended, and accepting pauses. If there are none
   * to end, the next peer is refused.
   */
  private void freeDescriptors(RdmaException reason) {
    boolean refuses =
        !acceptor.endHalfOfHandshakes(reason, acceptIsFailing)
            && acceptIsFailing
            && refuseOne(reason);
    acceptIsFailing = true;
    resumeAfter(refuses ? Duration.ofMillis(1) : PAUSE, MAX_PAUSES);
  }

  private boolean refuseOne(RdmaException reason) {
    giveUpSpare();
    try {
      SocketChannel peer = socket.accept();
      if (peer != null) {
        begin(peer, reason);
      }
      return true;
    } catch (IOException e) {
      log.warn("Accepting on " + PrintableText.of(localAddress) + " failed", reason);
      return false;
    }
  }

  private void resumeAfter(Duration delay, int pausesLeft) {
    Runnable resume = () -> resume(pausesLeft);
    var _ = loop.schedule(() -> Shortage.persist(resume), delay);
  }

  private void resume(int pausesLeft) {
    if (!socket.isOpen()) {
      return;
    }
    if (acceptor.hasRequests() && pausesLeft > 0) {
      resumeAfter(PAUSE, pausesLeft - 1);
    } else {
      takeSpare();
      watch.await(SelectionKey.OP_ACCEPT);
    }
  }

  private void takeSpare() {
    try {
      if (spare == null) {
        spare = SocketChannel.open();
      }
    } catch (IOException e) {
      FailureLog.debug("The acceptor has no descriptor to spare", e);
    }
  }

  private void giveUpSpare() {
    if (spare != null) {
      Dialer.close(spare);
      spare = null;
    }
  }

  @Override
  public InetSocketAddress localAddress() {
    return localAddress;
  }

  @Override
  public CompletionStage<?> close() {
    var free = new CompletableFuture<Boolean>();
    loop.execute(
        () -> {
          Dialer.close(socket);
          giveUpSpare();
          watch.stopThen(() -> free.complete(true));
        });
    return free;
  }
}
