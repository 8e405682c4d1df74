package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.net.ProtocolException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The half of a {@link FramedLink} that sends this end's requests, and completes them when the peer
 * has answered. The link's lock guards it.
 */
final class OwnRequests {
  /** Where the current read's reply goes. */
  final MemoryCursor replyTarget = new MemoryCursor();

  /**
   * Whether the next request must wait for a frame from the peer. Posters then need not wake the
   * link.
   */
  volatile boolean blocked;

  private final ReliablePair pair;
  private final SoftWorkQueue queue;
  private final LinkFrameWriter writer;
  private final int readDepth;
  private final boolean peerShares;
  private final Runnable retry;
  private final MemoryCursor source = new MemoryCursor();

  /**
   * The newest request that was sent. It is valid only while it is in flight, as the queue reuses
   * it.
   */
  private @Nullable WorkRequest lastIssued;

  private int issued;
  private boolean midMessage;
  private boolean midReply;
  private int reads;
  private int atomics;

  /** The status with which the next request fails, once those before it have completed. */
  private int fault = Status.SUCCESS;

  // These count the peer's receives since the link began: how many were used, granted, asked for
  // with ASK and with INSIST, and which one the retry timer runs for.
  private int used;
  private int credit;
  private int asked;
  private int insisted;
  private int timed;
  private long waitingSince;

  OwnRequests(
      ReliablePair pair,
      LinkFrameWriter writer,
      int readDepth,
      boolean peerShares,
      Runnable retry) {
    this.pair = pair;
    this.queue = pair.sends;
    this.writer = writer;
    this.readDepth = Math.clamp(readDepth, 1, SoftProvider.MAX_READ_DEPTH);
    this.peerShares = peerShares;
    this.retry = retry;
  }

  int issued() {
    return issued;
  }

  /** Returns how many requests wait to be sent. Without the link's lock, that is only a hint. */
  int unissued() {
    return queue.posted() - issued;
  }

  int inFlight() {
    return issued - queue.retired();
  }

  /** Returns whether a request has bytes to write, and nothing known holds it back. */
  boolean hasWork() {
    return !blocked && issued != queue.posted();
  }

  /** Lets the next request be tried again. */
  void unblock() {
    if (blocked) {
      blocked = false;
    }
  }

  private WorkRequest next() {
    return inFlight() == 0 ? queue.oldest() : requireNonNull(requireNonNull(lastIssued).next);
  }

  /**
   * Adds frames to the writer while it has room. It stops before a payload that is longer than the
   * limit.
   */
  void issue(long longestRequest) throws LinkFailure {

    while (issued != queue.posted() && writer.hasRoom()) {
      WorkRequest request = next();
      if (request.length > longestRequest && !request.opcode.fills()) {
        return;
      }
      if (fault != Status.SUCCESS || !(midMessage ? more(request) : start(request))) {
        if (fault != Status.SUCCESS && inFlight() == 0) {
          throw LinkFailure.ofOwnRequest(fault);
        }
        blocked = true;
        return;
      }
      midMessage = source.remaining() > 0;
      if (!midMessage) {
        lastIssued = request;
        issued++;
      }
    }
  }

  private boolean start(WorkRequest request) {
    Opcode opcode = request.opcode;
    // The peer reads its memory only while it writes the reply to its wire. A later write or send
    // could change those bytes first, so it waits until all reads are complete.
    if ((reads > 0 && opcode != Opcode.READ) || (opcode.fills() && reads + atomics >= readDepth)) {
      return false;
    }
    if (!source.pointAt(pair.domain, request, request.length, opcode.fills())) {
      fault = request.localFault();
      return false;
    }
    if (WorkRequest.takesReceive(opcode)) {
      if (credit - used <= 0) {
        askForCredit(request);
        return false;
      }
      used++;
    }
    reads += opcode == Opcode.READ ? 1 : 0;
    atomics += opcode.isAtomic() ? 1 : 0;
    if (opcode.fills()) {
      source.clear();
    }
    int bytes = source.contiguous(LinkFrame.MAX_PAYLOAD_BYTES);
    LinkFrame.putRequest(writer.begin(LinkFrame.typeOf(opcode), bytes), request);
    return bytes == 0 || payload(request, bytes);
  }

  private boolean more(WorkRequest request) {
    int bytes = source.contiguous(LinkFrame.MAX_PAYLOAD_BYTES);
    writer.begin(LinkFrame.MORE, bytes);
    return payload(request, bytes);
  }

  private boolean payload(WorkRequest request, int bytes) {
    if (!writer.payload(source, bytes)) {
      fault = request.localFault();
    }
    return fault == Status.SUCCESS;
  }

  private void askForCredit(WorkRequest request) {
    if (peerShares && asked - used <= 0) {
      asked = used + receivesNeeded(request);
      writer.begin(LinkFrame.ASK, 0).putLong(asked);
    }
    int needed = used + 1;
    if (pair.rnrRetries == SoftLink.RNR_FOR_EVER || insisted == needed) {
      return;
    }
    long retryNanos = pair.rnrRetries * SoftLink.RNR_PAUSE_NANOS;
    if (timed != needed) {
      timed = needed;
      waitingSince = System.nanoTime();
      var _ = LibraryThreads.schedule(retry, Duration.ofNanos(retryNanos));
    }
    if (System.nanoTime() - waitingSince >= retryNanos) {
      insisted = needed;
      writer.begin(LinkFrame.INSIST, 0).putLong(needed);
    }
  }

  private int receivesNeeded(WorkRequest first) {
    int count = 1;
    WorkRequest request = first;
    for (int left = Math.min(queue.posted() - issued, 256); left > 1; left--) {
      request = requireNonNull(request.next);
      count += WorkRequest.takesReceive(request.opcode) ? 1 : 0;
    }
    return count;
  }

  void onCounts(int acknowledged, int credit) throws ProtocolException {
    this.credit = credit;
    int count = acknowledged - queue.retired();
    if (count < 0 || count > written()) {
      throw new ProtocolException("an acknowledgement is out of order");
    }
    for (; count > 0; count--) {
      if (queue.oldest().opcode.fills()) {
        throw new ProtocolException("an acknowledgement passes over a reply");
      }
      pair.completeSend(Status.SUCCESS);
    }
  }

  /** Returns how many requests in flight no longer need their memory to be read. */
  private int written() {
    return inFlight() - (!midMessage && writer.isWriting(source) ? 1 : 0);
  }

  void onReadReply(int bytes) throws ProtocolException, LinkFailure {
    if (inFlight() == 0 || queue.oldest().opcode != Opcode.READ) {
      throw new ProtocolException("a reply answers no read");
    }
    if (!midReply) {
      pointAtReplyMemory();
      midReply = true;
    }
    if (bytes > replyTarget.remaining()) {
      throw new ProtocolException("a reply is longer than its read");
    }
    if (bytes == 0) {
      onReplyCopied();
    }
  }

  void onReplyCopied() {
    if (replyTarget.remaining() == 0) {
      midReply = false;
      reads--;
      pair.completeSend(Status.SUCCESS);
    }
  }

  void onAtomicReply(long oldValue) throws ProtocolException, LinkFailure {
    if (inFlight() == 0 || !queue.oldest().opcode.isAtomic()) {
      throw new ProtocolException("a reply answers no atomic");
    }
    pointAtReplyMemory();
    if (!replyTarget.putLong(oldValue)) {
      throw LinkFailure.ofOwnRequest(Status.LOCAL_PROTECTION);
    }
    atomics--;
    pair.completeSend(Status.SUCCESS);
  }

  private void pointAtReplyMemory() throws LinkFailure {
    WorkRequest request = queue.oldest();
    if (!replyTarget.pointAt(pair.domain, request, request.length, true)) {
      throw LinkFailure.ofOwnRequest(request.localFault());
    }
  }

  void onNotReady(int needed) {
    if (needed == insisted && needed == used + 1 && credit - used <= 0) {
      fault = Status.RNR_RETRIES_EXCEEDED;
    }
  }

  void onError(long status) throws ProtocolException, LinkFailure {
    if (status < Status.REMOTE_INVALID_REQUEST
        || status > Status.REMOTE_OPERATION
        || (inFlight() == 0 && !midMessage)) {
      throw new ProtocolException("an error of status " + status + " fits no request");
    }
    throw LinkFailure.ofOwnRequest((int) status);
  }
}
