package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.SharedLoop;
import io.rdmaasync.internal.runtime.SocketWatch;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Opens a TCP connection to a peer's listener and sends the hello. It tries again, with growing
 * pauses, while the answer is {@link LinkHello#NOT_YET}. It runs on the {@link SharedLoop}.
 */
final class LinkDialer {
  private static final Duration ANSWER_TIME = Duration.ofSeconds(30);
  private static final long FIRST_PAUSE_MILLIS = 1;
  private static final long LONGEST_PAUSE_MILLIS = 200;

  /**
   * How often to try again after a listener has hung up, which it does when too many peers are
   * pending.
   */
  private static final int HANG_UPS = 3;

  private final ReliablePair pair;
  private final InetSocketAddress peer;
  private final ByteBuffer hello;
  private final byte @Nullable [] ringName;
  private final ByteBuffer answer = ByteBuffer.allocate(1);
  private final SharedLoop loop;
  private @Nullable SocketChannel socket;
  private @Nullable SocketWatch watch;
  private @Nullable Future<?> timer;
  private long pauseMillis = FIRST_PAUSE_MILLIS;
  private int hangUps;
  private boolean stopped;

  /** Keeps the loop running until {@link #stop}. */
  LinkDialer(ReliablePair pair, InetSocketAddress peer, LinkHello hello, SharedLoop loop) {
    this.pair = pair;
    this.peer = peer;
    this.hello = hello.encode();
    this.ringName = hello.ringName();
    this.loop = loop.retain();
  }

  /** Any thread may call it. */
  void start() {
    loop.execute(() -> guarded(this::dial));
  }

  /** Any thread may call it, once. */
  void stop() {
    loop.execute(
        () -> {
          stopped = true;
          hangUp();
          loop.release();
        });
  }

  private void guarded(Runnable step) {
    try {
      step.run();
    } catch (RuntimeException | Error e) {
      pair.breakFor(e);
      hangUp();
    }
  }

  private void dial() {
    if (stopped || !pair.isWaiting()) {
      return;
    }
    hello.rewind();
    answer.clear();
    timer = loop.schedule(() -> guarded(() -> giveUp("no answer")), ANSWER_TIME);
    try {
      SocketChannel opened =
          Sockets.open(() -> SocketChannel.open(Sockets.family(peer.getAddress())));
      socket = opened;
      Sockets.prepare(opened);
      opened.connect(peer);
      watch = new SocketWatch(opened, loop, _ -> guarded(() -> step(opened)));
      step(opened);
    } catch (IOException | UnsupportedOperationException e) {
      giveUp(e.toString());
    }
  }

  private void step(SocketChannel opened) {
    boolean connected = false;
    try {
      connected = opened.finishConnect();
      int awaited = SelectionKey.OP_CONNECT;
      if (connected) {
        opened.write(hello);
        awaited = hello.hasRemaining() ? SelectionKey.OP_WRITE : SelectionKey.OP_READ;
        if (opened.read(answer) < 0) {
          throw new EOFException();
        }
      }
      if (answer.hasRemaining()) {
        requireNonNull(watch).await(awaited);
      } else {
        onAnswer(opened, answer.get(0));
      }
    } catch (IOException e) {
      if (connected && hangUps++ < HANG_UPS) {
        dialLater();
      } else {
        giveUp(e.toString());
      }
    }
  }

  private void onAnswer(SocketChannel opened, byte code) {
    if (LinkHello.isWelcome(code)) {
      boolean shares = (code & ~LinkHello.TRY_RINGS) == LinkHello.WELCOME_SHARED;
      byte[] name = (code & LinkHello.TRY_RINGS) == 0 ? null : ringName;
      requireNonNull(watch).stopThen(() -> pair.setup.startLink(opened, loop, shares, name, true));
      socket = null;
      watch = null;
      hangUp();
      return;
    }
    switch (code) {
      case LinkHello.NOT_YET -> dialLater();
      case LinkHello.OTHER_VERSION -> throw new RdmaException(Kind.PROTOCOL, LinkHello.UPGRADE);
      default -> giveUp("refused");
    }
  }

  private void dialLater() {
    hangUp();
    timer = loop.schedule(() -> guarded(this::dial), Duration.ofMillis(pauseMillis));
    pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);
  }

  private void giveUp(String why) {
    Sockets.debug("The software device cannot reach " + peer, why);
    hangUp();
    pair.setup.noteUnreachable();
  }

  private void hangUp() {
    if (timer != null) {
      timer.cancel(false);
    }
    Sockets.close(socket);
    socket = null;
    if (watch != null) {
      watch.stop();
      watch = null;
    }
  }
}
