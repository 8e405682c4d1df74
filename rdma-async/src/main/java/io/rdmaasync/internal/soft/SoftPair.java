package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.QueuePairSpec;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.provider.Status;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.function.BiConsumer;

/** What both kinds of queue pair have: a number, two work queues, and their completion queues. */
abstract class SoftPair implements ProviderQueuePair {
  /** This is a constant because the error that it reports may be a full heap. */
  private static final BiConsumer<SoftPair, Throwable> BREAK = SoftPair::breakInBackground;

  final SoftDomain domain;
  final SoftWorkQueue sends = new SoftWorkQueue(this::sendsPosted);
  final SoftWorkQueue receives = new SoftWorkQueue(this::receivesPosted);
  final SoftCq receiveCq;

  private final int number = QueuePairDirectory.nextNumber();
  private final SoftCq sendCq;
  private final FaultListener faults;

  SoftPair(SoftDomain domain, QueuePairSpec spec, FaultListener faults) {
    this.domain = domain;
    this.faults = faults;
    sendCq = (SoftCq) spec.sendCq();
    receiveCq = (SoftCq) spec.receiveCq();
  }

  abstract void sendsPosted();

  abstract void receivesPosted();

  @Override
  public final int number() {
    return number;
  }

  @Override
  public final int inlineBytes() {
    return 0;
  }

  @Override
  public final SendChain sends() {
    return sends;
  }

  @Override
  public final ReceiveChain receives() {
    return receives;
  }

  /**
   * Ends the queue pair because its work threw, or lacks something that it needs. The caller has
   * stopped that work, and may hold any lock. The engine learns the cause before it sees a flush.
   */
  void breakFor(Throwable error) {
    Shortage.persist(BREAK, this, error);
  }

  private void breakInBackground(Throwable error) {
    LibraryThreads.peerEvents()
        .execute(
            () -> {
              faults.onFault(Shortage.explain(error));
              abort();
            });
  }

  /** Ends the oldest send. */
  final void completeSend(int status) {
    WorkRequest request = sends.oldest();
    if (request.signaled || status != Status.SUCCESS) {
      sendCq.add(request.id, status, number);
    }
    sends.retire();
  }

  final void flushSends() {
    while (!sends.isEmpty()) {
      completeSend(Status.FLUSHED);
    }
  }

  final void flushReceives() {
    while (!receives.isEmpty()) {
      receiveCq.add(receives.oldest().id, Status.FLUSHED, number);
      receives.retire();
    }
  }

  @Override
  public String pathFaults() {
    return "the software device's own connection is cut or firewalled (between hosts it uses a TCP port of its own)";
  }
}
