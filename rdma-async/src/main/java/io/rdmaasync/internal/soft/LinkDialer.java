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

/**
 * Opens a TCP connection to a peer's listener and sends the hello. It tries again, with growing
 * pauses, while the answer is {@link LinkHello#NOT_YET}. It runs on the {@link ControlLoop}.
 */
final class LinkDialer {
  private static final Logger LOG = LoggerFactory.getLogger(LinkDialer.class);
  private static final long ANSWER_NANOS = TimeUnit.SECONDS.toNanos(30);
  private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
  private static final long LONGEST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  /**
   * How often to try again after a listener has hung up, which it does when too many peers are
   * pending.
   */
  private static final int HANG_UPS = 3;

  private final ReliablePair pair;
  private final ControlLoop loop;
  private final InetSocketAddress peer;
  private final ByteBuffer hello;
  private final ByteBuffer answer = ByteBuffer.allocate(1);
  private @Nullable SocketChannel socket;
  private ControlLoop.@Nullable Timer timer;
  private long pause = FIRST_PAUSE_NANOS;
  private int hangUps;

  LinkDialer(ReliablePair pair, InetSocketAddress peer, LinkHello hello) {
    this.pair = pair;
    this.loop = pair.domain.device.loop;
    this.peer = peer;
    this.hello = hello.encode();
  }

  void dial() {
    if (!pair.isWaiting()) {
      return;
    }
    hangUp(); // a try that ran out of heap may have left its socket open
    hello.rewind();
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
      pair.failForShortage(e);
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
        pair.setup.startTcpLink(opened, code == LinkHello.WELCOME_SHARED);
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
