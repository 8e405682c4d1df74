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
import io.rdmaasync.internal.runtime.SpinLock;
import org.jspecify.annotations.Nullable;

/** A reliable (RC) queue pair: its queues and its state. Its {@link SoftLink} moves the bytes. */
final class ReliablePair extends SoftPair {
  final Responder responder;
  final SoftChannel channel;
  final int rnrRetries;
  final LinkSetup setup = new LinkSetup(this);

  /** A link settles it before it carries any data. */
  volatile ConnectionInfo.Path path = ConnectionInfo.Path.TCP;

  private final SpinLock lock = new SpinLock();

  /** It is null until the link is made, and again once the link has ended. */
  private volatile @Nullable SoftLink link;

  private boolean peerLost;
  private boolean failed;

  ReliablePair(SoftDomain domain, QueuePairSpec spec, FaultListener faults) {
    super(domain, spec, faults);
    channel = receiveCq.channel;
    rnrRetries = spec.options().rnrRetryCount();
    responder = new Responder(this, spec);
  }

  @Override
  public Address bind(Rendezvous rendezvous) {
    return setup.bind(rendezvous);
  }

  @Override
  public void connect(Route route) {
    setup.connect(route);
  }

  @Override
  public ConnectionInfo.Path path() {
    return path;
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
      failPostedIfEnded();
    }
  }

  @Override
  void receivesPosted() {
    SoftLink current = link;
    if (current != null) {
      current.receivesPosted(this);
    } else {
      failPostedIfEnded();
    }
  }

  /** Fails the posted requests if the queue pair has failed or lost its peer. */
  private void failPostedIfEnded() {
    try (var _ = lock.hold()) {
      if (failed) {
        flushSends();
        responder.flush();
      } else if (peerLost && !sends.isEmpty()) {
        fail(Status.RETRIES_EXCEEDED);
      }
    }
  }

  /**
   * Hands the queues to a link, or returns false if it is too late. The link must then serve what
   * is already posted.
   */
  boolean attach(SoftLink link) {
    try (var _ = lock.hold()) {
      if (!isWaiting()) {
        return false;
      }
      this.link = link;
      return true;
    }
  }

  /** Returns whether the queue pair could still take a link. */
  boolean isWaiting() {
    try (var _ = lock.hold()) {
      return link == null && !failed && !peerLost;
    }
  }

  /** Treats the peer as lost, unless a link to it has been made. */
  void giveUp() {
    try (var _ = lock.hold()) {
      if (link == null) {
        losePeer();
      }
    }
  }

  /**
   * Fails the next send, now or when it is posted. Receives stay posted, as they would on a real
   * card.
   */
  void losePeer() {
    try (var _ = lock.hold()) {
      if (!peerLost) {
        peerLost = true;
        detach();
        failPostedIfEnded();
      }
    }
  }

  /** Enters the error state. The oldest send gets this status, and all else is flushed. */
  void fail(int status) {
    try (var _ = lock.hold()) {
      if (!failed) {
        failed = true;
        detach();
        if (!sends.isEmpty()) {
          completeSend(status);
        }
      }
      failPostedIfEnded();
    }
  }

  private void detach() {
    if (link != null) {
      link = null;
      responder.release();
    }
  }

  void unpinForClose(SoftRegion region) {
    SoftLink current = link;
    if (current != null) {
      current.unpinForClose(region);
    }
  }

  @Override
  public void abort() {
    SoftLink current;
    try (var _ = lock.hold()) {
      current = link;
      if (current == null) {
        fail(Status.FLUSHED);
      }
    }
    if (current != null) {
      current.abort(this);
      fail(Status.FLUSHED);
    }
    setup.cancel();
  }

  @Override
  public void close() {
    abort();
    QueuePairDirectory.remove(this);
    domain.pairs.remove(this);
  }
}
