package io.rdmaasync.internal.soft;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Address;
import io.rdmaasync.internal.provider.FaultListener;
import io.rdmaasync.internal.provider.ProviderAddressHandle;
import io.rdmaasync.internal.provider.QueuePairSpec;
import io.rdmaasync.internal.provider.Rendezvous;
import io.rdmaasync.internal.provider.Route;
import io.rdmaasync.internal.provider.Status;
import org.jspecify.annotations.Nullable;

/** A reliable queue pair: its queues and its state. Its {@link SoftLink} moves the bytes. */
final class ReliablePair extends SoftPair {
  final Responder responder;
  final SoftChannel channel;
  final int rnrRetries;
  final LinkSetup meeting = new LinkSetup(this);

  private final FaultListener faults;

  /** Null until the peer is met, and again once the link has ended. */
  private volatile @Nullable SoftLink link;

  private boolean peerLost;
  private boolean failed;

  ReliablePair(SoftDomain domain, QueuePairSpec spec, FaultListener faults) {
    super(domain, spec);
    this.faults = faults;
    channel = receiveCq.channel;
    rnrRetries = spec.options().rnrRetryCount();
    responder = new Responder(this, spec);
  }

  @Override
  public Address bind(Rendezvous rendezvous) {
    return meeting.bind(rendezvous);
  }

  @Override
  public ConnectionInfo.Path connect(Route route) {
    return meeting.connect(route);
  }

  @Override
  public ProviderAddressHandle createAddressHandle(Address peer) {
    throw new RdmaException(Kind.UNSUPPORTED, "only a datagram queue pair has address handles");
  }

  @Override
  void sendsPosted() {
    SoftLink current = link;
    if (current != null) {
      current.sendsPosted(this);
    } else {
      settle();
    }
  }

  @Override
  void receivesPosted() {
    SoftLink current = link;
    if (current != null) {
      current.receivesPosted(this);
    } else {
      settle();
    }
  }

  /** Ends the requests that can never be carried out. */
  private synchronized void settle() {
    if (failed) {
      flushSends();
      responder.flush();
    } else if (peerLost && !sends.isEmpty()) {
      fail(Status.RETRIES_EXCEEDED);
    }
  }

  /** Hands the queues to a link, unless it is too late. The link then looks at both. */
  synchronized boolean attach(SoftLink link) {
    if (!isWaiting()) {
      return false;
    }
    this.link = link;
    return true;
  }

  /** Returns whether the queue pair could still take a link. */
  synchronized boolean isWaiting() {
    return link == null && !failed && !peerLost;
  }

  /** Gives up on a peer that has not been met yet. */
  synchronized void giveUp() {
    if (link == null) {
      losePeer();
    }
  }

  /** Has the engine end the queue pair, because this process ran out of something that it needs. */
  void runOut(RdmaException cause) {
    faults.onFault(cause);
  }

  /** Fails the next send, now or whenever it comes. Receives stay posted, as on a fabric. */
  synchronized void losePeer() {
    if (!peerLost) {
      peerLost = true;
      detach();
      settle();
    }
  }

  /** Enters the error state. The oldest send gets this status, and all else is flushed. */
  synchronized void fail(int status) {
    if (!failed) {
      failed = true;
      detach();
      if (!sends.isEmpty()) {
        completeSend(status);
      }
      settle();
    }
  }

  private void detach() {
    if (link != null) {
      link = null;
      responder.release();
    }
  }

  void letGo(SoftRegion region) {
    SoftLink current = link;
    if (current != null) {
      current.letGo(region);
    }
  }

  @Override
  public void abort() {
    SoftLink current;
    synchronized (this) {
      current = link;
      if (current == null) {
        fail(Status.FLUSHED);
      }
    }
    if (current != null) {
      current.abort(this);
      fail(Status.FLUSHED);
    }
    meeting.cancel();
  }

  @Override
  public void close() {
    abort();
    Directory.remove(this);
    domain.pairs.remove(this);
  }
}
