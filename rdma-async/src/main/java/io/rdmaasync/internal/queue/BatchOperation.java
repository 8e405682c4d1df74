package io.rdmaasync.internal.queue;

import io.rdmaasync.Batch;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.SendChain;

/** One submission of a {@link Batch}. */
public final class BatchOperation extends Operation<Void> {
  /** One request, checked and ready to stage. */
  public record Request(
      Opcode opcode,
      int flags,
      AbstractLocalMemory memory,
      long remoteAddress,
      int remoteKey,
      int immediate,
      long addOrExpected,
      long replacement) {}

  /** The number of its first request, once posted. */
  private long first;

  private final RingQueue ring;
  private final Request[] requests;
  private int signalsToCome;

  /** The last request is always signalled, and others if their flags say so. */
  public BatchOperation(
      RingQueue queue, AbstractLocalMemory held, Request[] requests, int signals) {
    super(queue, held);
    this.ring = queue;
    this.requests = requests;
    this.signalsToCome = signals;
  }

  @Override
  public String name() {
    return "batch";
  }

  @Override
  public String nameOf(int index) {
    return requests[index].opcode().method();
  }

  @Override
  int size() {
    return requests.length;
  }

  @Override
  void noteFirstRequest(long number) {
    first = number;
  }

  @Override
  long firstRequest(long signalled) {
    return first;
  }

  @Override
  int batchIndex(long number) {
    long index = number - first;
    return index >= 0 && index < size() ? (int) index : 0;
  }

  @Override
  boolean noteSignal() {
    return --signalsToCome <= 0;
  }

  @Override
  protected void stage(long firstId) {
    SendChain chain = queue.sendChain();
    int last = requests.length - 1;
    for (int i = 0; i <= last; i++) {
      Request request = requests[i];
      Opcode opcode = request.opcode();
      long id = RingQueue.advance(firstId, i);
      if ((request.flags() & SendChain.SIGNALED) != 0) {
        ring.expect(id, this);
      }
      chain.add(
          id, opcode, request.flags() | (i == last ? SendChain.SIGNALED : 0), request.immediate());
      if (opcode.isAtomic()) {
        chain.atomic(
            request.remoteAddress(),
            request.remoteKey(),
            request.addOrExpected(),
            request.replacement());
      } else if (!opcode.isSend()) {
        chain.remote(request.remoteAddress(), request.remoteKey());
      }
      request.memory().addTo(chain);
    }
  }
}
