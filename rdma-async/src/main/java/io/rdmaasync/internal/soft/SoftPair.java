package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.QueuePairSpec;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.provider.Status;

/** What both kinds of queue pair have: a number, two work queues, and their completion queues. */
abstract class SoftPair implements ProviderQueuePair {
  final SoftDomain domain;
  final SoftWorkQueue sends = new SoftWorkQueue(this::sendsPosted);
  final SoftWorkQueue receives = new SoftWorkQueue(this::receivesPosted);
  final SoftCq receiveCq;

  private final int number = QueuePairDirectory.nextNumber();
  private final SoftCq sendCq;

  SoftPair(SoftDomain domain, QueuePairSpec spec) {
    this.domain = domain;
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
}
