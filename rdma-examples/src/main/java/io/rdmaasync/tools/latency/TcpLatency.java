package io.rdmaasync.tools.latency;

import io.rdmaasync.QueuePair;
import io.rdmaasync.tools.cli.ToolException;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.PlainSocket;
import io.rdmaasync.tools.peer.PlainSockets;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import io.rdmaasync.tools.sweep.Pass;
import io.rdmaasync.tools.sweep.SessionEnd;
import java.io.IOException;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;

/**
 * The baseline of {@code send_lat --compare-tcp}: a ping-pong between two platform threads on one
 * blocking socket, with {@code TCP_NODELAY}.
 */
final class TcpLatency extends SessionEnd {
  private final LatencyFlags flags;
  private final long size;
  private final PlainSockets sockets;
  private LatencyLoop loop = LatencyLoop.idle();

  TcpLatency(Session session, LatencyFlags flags, long size) {
    super(session, flags);
    this.flags = flags;
    this.size = size;
    sockets = new PlainSockets(session);
  }

  @Override
  public Ready connect(UnaryOperator<QueuePair> interceptor, WarmUp.Pass together)
      throws IOException, InterruptedException, ExecutionException {
    loop =
        new Loop(
            sockets.open(session.peer(), 1, size, _ -> false, true).getFirst(), flags.verify());
    return new Ready(
        warmUp(together), new Fields().put(Key.VERIFIED, flags.verify()), null, flags::limit);
  }

  @Override
  protected Pass newPass() {
    return new LatencyPass(session, loop, false);
  }

  @Override
  public void close() {
    sockets.close();
  }

  private static final class Loop implements LatencyLoop {
    private final PlainSocket socket;
    private final boolean verify;
    private long turn;

    Loop(PlainSocket socket, boolean verify) {
      this.socket = socket;
      this.verify = verify;
    }

    @Override
    public long round() {
      if (verify) {
        LatencyContext.PAYLOAD.fill(socket.content(), ++turn);
      }
      long start = System.nanoTime();
      socket.send();
      boolean answered = socket.receive();
      long roundTrip = System.nanoTime() - start;
      if (!answered) {
        throw ToolException.failed("the server ended a pass of --compare-tcp out of turn");
      }
      if (verify) {
        LatencyContext.PAYLOAD.check(socket.content(), turn);
      }
      return roundTrip / 2;
    }

    @Override
    public void endPass() {
      socket.sendEnd();
      socket.awaitEnd();
    }

    @Override
    public boolean answer() {
      boolean asked = socket.receive();
      if (asked) {
        socket.send();
      }
      return asked;
    }

    @Override
    public Thread.Builder threads() {
      return Thread.ofPlatform().daemon();
    }
  }
}
