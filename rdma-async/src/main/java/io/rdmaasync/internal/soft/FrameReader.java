package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.Status;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.ScatteringByteChannel;

/**
 * Takes frames from a socket and hands them to the two halves of a link. Long payloads go from the
 * socket straight into their region. It never has to wait for a receive, so it never stops reading.
 */
final class FrameReader {
  private static final int DIRECT_BYTES = 8 << 10;
  private static final int BUDGET = 1 << 20;

  /** How far to read past a long payload: to the next header, and little of what follows it. */
  private static final int LOOKAHEAD = Span.TAIL_BYTES + 2 * LinkFrame.MAX_HEADER_BYTES;

  private final Staging.Pool pool;
  private final OwnRequests own;
  private final PeerRequests peer;
  private final LinkFrame frame = new LinkFrame();
  private final ByteBuffer[] parts = new ByteBuffer[2];

  /** The start of a header or of a payload's tail, kept between calls. */
  private final byte[] carry = new byte[LinkFrame.MAX_HEADER_BYTES];

  private int carried;
  private int payloadLeft;
  private boolean expectsLong;

  FrameReader(Staging.Pool pool, OwnRequests own, PeerRequests peer) {
    this.pool = pool;
    this.own = own;
    this.peer = peer;
  }

  /** Reads a bounded amount, and returns whether the socket may hold more. */
  boolean read(ScatteringByteChannel socket) throws IOException, LinkFailure {
    Staging staging = pool.take();
    ByteBuffer in = staging.buffer.put(carry, 0, carried);
    try {
      boolean more = true;
      for (int budget = BUDGET; more && budget > 0; ) {
        long bytes;
        in.limit(expectsLong ? LOOKAHEAD : Staging.BYTES);
        if (payloadLeft >= DIRECT_BYTES) {
          bytes = readDirect(socket, in);
          more = !parts[0].hasRemaining() && !in.hasRemaining();
        } else {
          bytes = socket.read(in);
          more = !in.hasRemaining();
        }
        if (bytes < 0) {
          throw new EOFException();
        }
        budget -= (int) bytes + DIRECT_BYTES;
        in.flip();
        decode(staging);
        in.compact();
      }
      carried = in.position();
      in.get(0, carry, 0, carried);
      return more;
    } finally {
      parts[0] = in;
      pool.give(staging);
    }
  }

  /** Returns whether the latest payload was long, or part of a long message. */
  boolean expectsLong() {
    return expectsLong;
  }

  private long readDirect(ScatteringByteChannel socket, ByteBuffer in)
      throws IOException, LinkFailure {
    Span target = target();
    SoftRegion region = target.region();
    int wanted = payloadLeft - Span.TAIL_BYTES;
    int bytes = target.contiguous(wanted);
    if (!region.pin()) {
      throw targetFault();
    }
    try {
      parts[0] = target.buffer(bytes);
      parts[1] = in.limit(bytes == wanted ? LOOKAHEAD : 0);
      long read = socket.read(parts);
      target.advance(parts[0].position());
      payloadLeft -= parts[0].position();
      return read;
    } catch (IllegalStateException e) {
      throw targetFault();
    } finally {
      region.unpin();
    }
  }

  private void decode(Staging staging) throws ProtocolException, LinkFailure {
    ByteBuffer in = staging.buffer;
    while (true) {
      if (payloadLeft == 0) {
        if (!frame.decode(in)) {
          return;
        }
        dispatch();
        payloadLeft = frame.payloadBytes;
        if (payloadLeft == 0) {
          continue;
        }
        expectsLong =
            payloadLeft >= 2 * DIRECT_BYTES || (expectsLong && frame.type == LinkFrame.MORE);
      }
      // The tail lands in one piece, so that an 8-byte write is never seen torn.
      int bytes =
          in.remaining() >= payloadLeft
              ? payloadLeft
              : Math.clamp(payloadLeft - (long) Span.TAIL_BYTES, 0, in.remaining());
      if (!target().put(staging.segment, in.position(), bytes)) {
        throw targetFault();
      }
      in.position(in.position() + bytes);
      payloadLeft -= bytes;
      if (payloadLeft > 0) {
        return;
      }
      if (frame.type == LinkFrame.READ_REPLY) {
        own.replyLanded();
      } else {
        peer.payloadLanded();
      }
    }
  }

  private void dispatch() throws ProtocolException, LinkFailure {
    own.onCounts(frame.acknowledged, frame.credit);
    switch (frame.type) {
      case LinkFrame.COUNTS -> {}
      case LinkFrame.MORE -> peer.onMore(frame.payloadBytes);
      case LinkFrame.ASK, LinkFrame.INSIST ->
          peer.onAsk((int) frame.value, frame.type == LinkFrame.INSIST);
      case LinkFrame.READ_REPLY -> own.onReadReply(frame.payloadBytes);
      case LinkFrame.ATOMIC_REPLY -> own.onAtomicReply(frame.value);
      case LinkFrame.NOT_READY -> own.onNotReady((int) frame.value);
      case LinkFrame.ERROR -> own.onError(frame.value);
      default -> peer.onRequest(frame);
    }
  }

  private Span target() {
    return frame.type == LinkFrame.READ_REPLY ? own.replyTarget : peer.target();
  }

  private LinkFailure targetFault() {
    return frame.type == LinkFrame.READ_REPLY
        ? LinkFailure.ofOwnRequest(Status.LOCAL_PROTECTION)
        : peer.targetFault();
  }
}
