package io.rdmaasync.internal.soft;

import io.rdmaasync.Access;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.Status;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/**
 * The half of a {@link FramedLink} that carries out the peer's requests, and sends it replies,
 * acknowledgements and credit. The link's lock guards it.
 */
final class PeerRequests {
  /** The most that {@link #putFinalFrames} writes. */
  static final int FINAL_FRAMES_BYTES =
      (SoftProvider.MAX_READ_DEPTH + 1) * (LinkFrame.COMMON_BYTES + 8);

  /** Whether the peer may have no credit left, so that a new receive must be announced at once. */
  volatile boolean peerNeedsCredit = true;

  private final ReliablePair pair;
  private final Responder responder;
  private final LinkFrameWriter writer;
  private final ArrayDeque<Reply> replies = new ArrayDeque<>(1);
  private final MemoryCursor source = new MemoryCursor();

  /** Counts the requests that are carried out, or whose reply is queued. */
  private int executed;

  private boolean midMessage;
  private boolean midReply;
  private boolean insisting;
  private int insisted;

  /** The answer to request {@code number}: the bytes to read, or an atomic's old value. */
  private record Reply(int number, boolean isRead, long addressOrValue, long length, int key) {}

  PeerRequests(ReliablePair pair, LinkFrameWriter writer) {
    this.pair = pair;
    this.responder = pair.responder;
    this.writer = writer;
  }

  MemoryCursor target() {
    return responder.target;
  }

  LinkFailure targetFault() {
    return LinkFailure.ofPeerRequest(responder.targetFault());
  }

  void onRequest(LinkFrame frame) throws ProtocolException, LinkFailure {
    Opcode opcode = frame.opcode();
    if (midMessage) {
      throw new ProtocolException("a request starts inside another");
    }
    if (opcode.fills()) {
      queueReply(frame, opcode);
      return;
    }
    if (WorkRequest.takesReceive(opcode) && !responder.hasReceive()) {
      throw new ProtocolException("a message has no credit");
    }
    check(responder.begin(opcode, frame.length, frame.immediate, frame.address, frame.key));
    midMessage = true;
    onPayloadCopied();
  }

  private void queueReply(LinkFrame frame, Opcode opcode) throws ProtocolException, LinkFailure {
    if (replies.size() >= SoftProvider.MAX_READ_DEPTH) {
      throw new ProtocolException("more than " + replies.size() + " reads and atomics are open");
    }
    if (opcode == Opcode.READ) {
      replies.add(new Reply(executed++, true, frame.address, frame.length, frame.key));
    } else {
      check(responder.atomic(opcode, frame.address, frame.key, frame.operand, frame.replacement));
      replies.add(new Reply(executed++, false, responder.oldValue(), 0, 0));
    }
  }

  private static void check(int status) throws LinkFailure {
    if (status != Status.SUCCESS) {
      throw LinkFailure.ofPeerRequest(status);
    }
  }

  void onMore(int bytes) throws ProtocolException {
    if (!midMessage || bytes > responder.target.remaining()) {
      throw new ProtocolException("bytes lie beyond the end of their message");
    }
  }

  void onPayloadCopied() {
    if (responder.target.remaining() == 0) {
      midMessage = false;
      executed++;
      responder.finish();
    }
  }

  void onAsk(int wanted, boolean insists) {
    if (insists) {
      insisting = true;
      insisted = wanted;
    } else {
      responder.want(wanted);
    }
  }

  boolean hasWork() {
    return insisting || !replies.isEmpty();
  }

  /** Brings the counts for the next header up to date. */
  void count() {
    // Set the flag, and then read the credit. A poster posts its receive, and then reads the flag.
    // So at least one sees the other, and no receive goes unannounced.
    boolean needsCredit = responder.isShared() || writer.sentCredit() - responder.taken() <= 0;
    if (needsCredit != peerNeedsCredit) {
      peerNeedsCredit = needsCredit;
    }
    writer.credit = responder.credit();
    writer.acknowledged = acknowledged();
  }

  private int acknowledged() {
    return replies.isEmpty() ? executed : replies.getFirst().number();
  }

  /** Returns whether there is credit that the peer may be waiting for. */
  boolean owesCredit() {
    return peerNeedsCredit && writer.credit != writer.sentCredit();
  }

  /** Adds answers while there is room. */
  void answer() throws LinkFailure {
    if (insisting && writer.hasRoom()) {
      insisting = false;
      writer.begin(LinkFrame.NOT_READY, 0).putLong(insisted);
    }
    while (!replies.isEmpty() && writer.hasRoom()) {
      Reply reply = replies.getFirst();
      if (reply.isRead()) {
        answerRead(reply);
      } else {
        writer.begin(LinkFrame.ATOMIC_REPLY, 0).putLong(reply.addressOrValue());
      }
      if (!midReply) {
        replies.removeFirst();
        writer.replied(reply.number());
        writer.acknowledged = acknowledged();
      }
    }
  }

  private void answerRead(Reply reply) throws LinkFailure {
    if (!midReply
        && !source.pointAt(
            pair.domain, reply.addressOrValue(), reply.length(), reply.key(), Access.REMOTE_READ)) {
      throw LinkFailure.ofPeerRequest(Status.REMOTE_ACCESS);
    }
    int bytes = source.contiguous(LinkFrame.MAX_PAYLOAD_BYTES);
    writer.begin(LinkFrame.READ_REPLY, bytes);
    if (bytes > 0 && !writer.payload(source, bytes)) {
      throw LinkFailure.ofPeerRequest(Status.REMOTE_ACCESS);
    }
    midReply = source.remaining() > 0;
  }

  /**
   * Writes the last frames of a link that is ending: the replies to atomics up to the first
   * unanswered read, and then the acknowledgement or the error.
   */
  void putFinalFrames(ByteBuffer out, int status) {
    int credit = writer.sentCredit();
    while (!replies.isEmpty() && !replies.getFirst().isRead()) {
      Reply reply = replies.removeFirst();
      LinkFrame.putCommon(out, LinkFrame.ATOMIC_REPLY, 0, reply.number(), credit);
      out.putLong(reply.addressOrValue());
    }
    boolean failed = status != Status.SUCCESS;
    LinkFrame.putCommon(
        out, failed ? LinkFrame.ERROR : LinkFrame.COUNTS, 0, acknowledged(), credit);
    if (failed) {
      out.putLong(status);
    }
  }
}
