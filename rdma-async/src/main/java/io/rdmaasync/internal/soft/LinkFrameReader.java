package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.Status;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * Reads frames from a {@link Wire}, and passes answers to {@link OwnRequests} and requests to
 * {@link PeerRequests}. The link's lock guards it.
 *
 * <p>Headers and short payloads are read into a staging buffer. A long payload goes from the wire
 * straight into its region, except for its last {@link MemoryCursor#TAIL_BYTES}. A peer sends a
 * message only when it has credit for a receive, so the reader never has to stop and wait for one.
 */
final class LinkFrameReader {
  private static final int DIRECT_BYTES = 8 << 10;
  private static final int BUDGET = 1 << 20;

  /**
   * How much to read after a long payload. It is enough for the next header, and little more, so
   * that the next long payload need not be copied either.
   */
  private static final int LOOKAHEAD = MemoryCursor.TAIL_BYTES + 2 * LinkFrame.MAX_HEADER_BYTES;

  private final StagingBuffer.Pool pool;
  private final OwnRequests own;
  private final PeerRequests peer;
  private final LinkFrame frame = new LinkFrame();

  /** The first bytes of a header or of a payload's tail, which are kept until the rest arrives. */
  private final byte[] carry = new byte[LinkFrame.MAX_HEADER_BYTES];

  private int carried;
  private int payloadLeft;
  private boolean expectsLong;

  LinkFrameReader(StagingBuffer.Pool pool, OwnRequests own, PeerRequests peer) {
    this.pool = pool;
    this.own = own;
    this.peer = peer;
  }

  /** Reads a bounded amount, and returns whether the wire may hold more. */
  boolean read(Wire wire) throws IOException, LinkFailure {
    StagingBuffer staging = pool.take();
    ByteBuffer in = staging.buffer.put(carry, 0, carried);
    try {
      boolean more = true;
      for (int budget = BUDGET; more && budget > 0; ) {
        long bytes;
        in.limit(expectsLong ? LOOKAHEAD : StagingBuffer.BYTES);
        if (payloadLeft >= DIRECT_BYTES) {
          int wanted = target().contiguous(payloadLeft - MemoryCursor.TAIL_BYTES);
          bytes = readDirect(wire, wanted, in);
          more = bytes >= wanted && !in.hasRemaining();
        } else {
          bytes = wire.read(in, Wire.NOTHING);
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
      pool.give(staging);
    }
  }

  /** Returns whether the latest payload was long, or part of a long message. */
  boolean expectsLong() {
    return expectsLong;
  }

  private long readDirect(Wire wire, int bytes, ByteBuffer in) throws IOException, LinkFailure {
    MemoryCursor target = target();
    SoftRegion region = target.region();
    boolean reachesTail = bytes == payloadLeft - MemoryCursor.TAIL_BYTES;
    if (!region.pin()) {
      throw targetFault();
    }
    try {
      ByteBuffer payload = target.buffer(bytes);
      long read = wire.read(payload, in.limit(reachesTail ? LOOKAHEAD : 0));
      target.advance(payload.position());
      payloadLeft -= payload.position();
      return read;
    } catch (IllegalStateException e) {
      throw targetFault();
    } finally {
      region.unpin();
    }
  }

  private void decode(StagingBuffer staging) throws ProtocolException, LinkFailure {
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
      // The last bytes are copied in one piece, so that a program never sees half of an 8-byte
      // write.
      int bytes =
          in.remaining() >= payloadLeft
              ? payloadLeft
              : Math.clamp(payloadLeft - (long) MemoryCursor.TAIL_BYTES, 0, in.remaining());
      if (!target().put(staging.segment, in.position(), bytes)) {
        throw targetFault();
      }
      in.position(in.position() + bytes);
      payloadLeft -= bytes;
      if (payloadLeft > 0) {
        return;
      }
      if (frame.type == LinkFrame.READ_REPLY) {
        own.onReplyCopied();
      } else {
        peer.onPayloadCopied();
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

  private MemoryCursor target() {
    return frame.type == LinkFrame.READ_REPLY ? own.replyTarget : peer.target();
  }

  private LinkFailure targetFault() {
    return frame.type == LinkFrame.READ_REPLY
        ? LinkFailure.ofOwnRequest(Status.LOCAL_PROTECTION)
        : peer.targetFault();
  }
}
