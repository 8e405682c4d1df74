package io.rdmaasync.internal.soft;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderAddressHandle;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.provider.SendChain;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A send or receive queue, for one producer and one consumer at a time, without a lock. It is a
 * linked list that reuses its nodes, so it takes memory for the requests that it has held at once
 * and not for its depth. Counts run from the queue's creation, and wrap.
 */
final class SoftWorkQueue implements SendChain, ReceiveChain {
  private final Runnable doorbell;

  // Only the producer writes these.
  private WorkRequest newest = new WorkRequest();
  private WorkRequest spare = newest;
  private int added;
  private int reused;
  private int reusable;
  private volatile int posted;

  // Only the consumer writes these. It keeps the node that it retired last, whose link leads to the
  // oldest request.
  private WorkRequest lastRetired = newest;
  private final AtomicInteger retired = new AtomicInteger();

  SoftWorkQueue(Runnable doorbell) {
    this.doorbell = doorbell;
  }

  @Override
  public void add(long id) {
    if (reused == reusable) {
      reusable = retired.getAcquire();
    }
    WorkRequest request;
    if (reused == reusable) {
      request = new WorkRequest();
    } else {
      request = spare;
      spare = requireNonNull(request.next);
      reused++;
    }
    request.reset(id);
    newest.next = request;
    newest = request;
    added++;
  }

  @Override
  public void add(long id, Opcode opcode, int flags, int immediate) {
    add(id);
    newest.opcode = opcode;
    newest.signaled = (flags & SIGNALED) != 0;
    newest.immediate = immediate;
  }

  @Override
  public void slice(long address, int length, int localKey) {
    newest.addSlice(address, length, localKey);
  }

  @Override
  public void remote(long address, int remoteKey) {
    newest.remoteAddress = address;
    newest.remoteKey = remoteKey;
  }

  @Override
  public void atomic(long address, int remoteKey, long addOrExpected, long replacement) {
    remote(address, remoteKey);
    newest.operand = addOrExpected;
    newest.replacement = replacement;
  }

  @Override
  public void destination(ProviderAddressHandle handle, int queuePairNumber, int qkey) {
    newest.destination = handle;
    newest.destinationPair = queuePairNumber;
    newest.remoteKey = qkey;
  }

  @Override
  public void post() {
    posted = added;
    doorbell.run();
  }

  int posted() {
    return posted;
  }

  int retired() {
    return retired.getPlain();
  }

  boolean isEmpty() {
    return posted == retired();
  }

  /** Returns the oldest request of a queue that is not empty. */
  WorkRequest oldest() {
    return requireNonNull(lastRetired.next);
  }

  /** Hands the oldest request back to the producer. */
  void retire() {
    lastRetired = oldest();
    retired.setRelease(retired() + 1);
  }
}
