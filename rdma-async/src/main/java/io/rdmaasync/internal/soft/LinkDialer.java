package io.rdmaasync.internal.soft;

import io.rdmaasync.RdmaException;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Calls a peer's listener, on the event loop, until the queue pair has a link or needs none. */
final class LinkDialer {
  private static final Logger LOG = LoggerFactory.getLogger(LinkDialer.class);
  private static final long ANSWER_NANOS = TimeUnit.SECONDS.toNanos(30);
  private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
  private static final long LONGEST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  /** How often to call again after a listener hung up, as a crowded one may. */
  private static final int HANG_UPS = 3;

  private final ReliablePair pair;
  private final EventLoop loop;
  private final InetSocketAddress peer;
  private final ByteBuffer greeting;
  private final ByteBuffer answer = ByteBuffer.allocate(1);
  private @Nullable SocketChannel socket;
  private EventLoop.@Nullable Timer timer;
  private long pause = FIRST_PAUSE_NANOS;
  private int hangUps;

  LinkDialer(ReliablePair pair, InetSocketAddress peer, LinkHello greeting) {
    this.pair = pair;
    this.loop = pair.domain.device.loop;
    this.peer = peer;
    this.greeting = greeting.encode();
  }

  void dial() {
    if (!pair.isWaiting()) {
      return;
    }
    hangUp(); // of a try that ran out of heap
    greeting.rewind();
    answer.clear();
    timer = loop.schedule(ANSWER_NANOS, () -> giveUp("no answer"));
    try {
      SocketChannel opened =
          Sockets.open(() -> SocketChannel.open(Sockets.family(peer.getAddress())));
      socket = opened;
      Sockets.prepare(opened);
      opened.connect(peer);
      step(opened);
    } catch (IOException | UnsupportedOperationException e) {
      giveUp(e.toString());
    } catch (RdmaException e) {
      hangUp();
      pair.runOut(e);
    }
  }

  private void step(SocketChannel opened) {
    boolean connected = false;
    try {
      connected = opened.finishConnect();
      int awaited = SelectionKey.OP_CONNECT;
      if (connected) {
        opened.write(greeting);
        awaited = greeting.hasRemaining() ? SelectionKey.OP_WRITE : SelectionKey.OP_READ;
        if (opened.read(answer) < 0) {
          throw new EOFException();
        }
      }
      if (answer.hasRemaining()) {
        loop.watch(opened, awaited, () -> step(opened));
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
    switch (code) {
      case LinkHello.WELCOME, LinkHello.WELCOME_SHARED -> {
        socket = null;
        loop.unwatch(opened);
        hangUp();
        pair.meeting.met(opened, code == LinkHello.WELCOME_SHARED);
      }
      case LinkHello.NOT_YET -> dialLater();
      default -> giveUp("refused");
    }
  }

  private void dialLater() {
    hangUp();
    timer = loop.schedule(pause, this::dial);
    pause = Math.min(2 * pause, LONGEST_PAUSE_NANOS);
  }

  private void giveUp(String why) {
    LOG.debug("The software device cannot reach {}: {}", peer, why);
    hangUp();
    pair.giveUp();
  }

  void hangUp() {
    loop.cancel(timer);
    Sockets.close(socket);
    socket = null;
  }
}
