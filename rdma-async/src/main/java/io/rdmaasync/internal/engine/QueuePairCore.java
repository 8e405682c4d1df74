package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Counters;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.SendChain;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A reliable or datagram queue pair: its two queues, and the one way in which it ends.
 *
 * <p>Whatever the reason, it stops posting, aborts, takes the completions that are there, destroys
 * the provider's queue pair, and only then fails what is left. So no future depends on the device
 * flushing it, no success is reported as a failure, and no memory is released under the device.
 */
final class QueuePairCore extends Resource implements QueueOwner {
  private static final Logger LOG = LoggerFactory.getLogger(QueuePairCore.class);

  final Domain domain;
  final QueuePairOptions options;
  final ProviderQueuePair provider;
  final int number;
  final int inlineBytes;
  final SendChain sendChain;
  final RingQueue sends;
  final RingQueue receives;
  final @Nullable SharedQueue shared;
  final MemoryRules sendRules;
  final MemoryRules receiveRules;
  final LostMessages lostMessages = new LostMessages(this);

  private final QueuePairPlan plan;
  private final Set<Resource> companions = ConcurrentHashMap.newKeySet();
  private final CompletableFuture<RdmaException> ended = new CompletableFuture<>();
  private final List<Scratch> scratches = new CopyOnWriteArrayList<>();
  private final Object causeLock = new Object();
  private @Nullable RdmaException cause;
  private boolean causeMayImprove = true;
  private volatile @Nullable String peer;
  private volatile String path = "to the peer";

  private QueuePairCore(
      Domain domain, QueuePairOptions options, QueuePairPlan plan, ProviderQueuePair provider) {
    super("queue pair " + provider.number() + " of " + domain.port.info.name());
    this.domain = domain;
    this.options = options;
    this.plan = plan;
    this.provider = provider;
    this.number = provider.number();
    this.inlineBytes = Math.min(options.inlineBytes(), provider.inlineBytes());
    this.shared = plan.shared();
    this.sendChain = provider.sends();
    this.sends =
        new RingQueue(
            this, plan.sendCq().poller, sendChain, options.sendDepth(), options.backlogLimit());
    this.receives =
        shared == null
            ? new RingQueue(
                this,
                plan.receiveCq().poller,
                provider.receives(),
                options.receiveDepth(),
                options.backlogLimit())
            : new RingQueue(this, plan.receiveCq().poller, null, 0, 0);
    this.sendRules = new MemoryRules(domain, plan.sendSlices());
    this.receiveRules = new MemoryRules(domain, plan.receiveSlices());
  }

  /** Creates a datagram queue pair if there is a qkey, and else a reliable one. */
  static QueuePairCore create(Domain domain, QueuePairOptions options, OptionalInt qkey) {
    QueuePairPlan plan = QueuePairPlan.reserve(domain, options, qkey);
    var firstFault = new CompletableFuture<RdmaException>();
    QueuePairCore core;
    try {
      core =
          new QueuePairCore(
              domain,
              options,
              plan,
              domain.provider.createQueuePair(plan.spec(), firstFault::complete));
    } catch (RuntimeException e) {
      plan.cancel();
      throw e;
    }
    for (RingQueue queue : List.of(core.sends, core.receives)) {
      domain.port.queues.add(queue);
      queue.poller.startCounting(queue);
    }
    options.stallTimeout().ifPresent(timeout -> StallWatch.start(core, timeout));
    core.attachTo(plan.parents());
    Background.whenDone(firstFault, (fault, _) -> core.noteFault(fault));
    return core;
  }

  /** Registers bytes for each slot of a queue, which last as long as the queue pair. */
  Scratch createScratch(RingQueue queue, int stride) {
    return use(
        () -> {
          var scratch = new Scratch(domain, queue, stride);
          scratches.add(scratch);
          return scratch;
        });
  }

  /** Closes a resource once this queue pair, which the caller has pinned, has ended. */
  void closeAfterwards(Resource companion) {
    companions.add(companion);
    Background.whenDone(companion.released(), (_, _) -> companions.remove(companion));
  }

  /**
   * Returns a request's flags, but for whether it is signalled. A gathered one never goes inline:
   * some drivers would send its first slice alone.
   */
  int flags(Opcode opcode, Local memory) {
    return !opcode.fills() && memory.slices == 1 && memory.length <= inlineBytes
        ? SendChain.INLINE
        : 0;
  }

  void describePeer(String peer, String path) {
    this.peer = peer;
    this.path = path;
  }

  @Override
  public @Nullable String peer() {
    return peer;
  }

  String describePath() {
    return path;
  }

  Counters counters() {
    return sends.tally().plus(receives.tally());
  }

  /** Yields the final cause, on a library thread, once the futures are finished. */
  CompletableFuture<RdmaException> ended() {
    return ended;
  }

  @Override
  public void fail(RdmaException error) {
    end(error, false);
  }

  /**
   * Ends the queue pair for a reason that a real error, if one turns up while the completion queues
   * are drained, explains better: the peer went, or a request was flushed.
   */
  void failUnlessExplained(RdmaException symptom) {
    end(symptom, true);
  }

  /** Some drivers refuse a post to a queue pair that has failed, where others flush it. */
  @Override
  public void postRefused(RdmaException refusal) {
    failUnlessExplained(
        domain.port.info.isIwarp()
            ? new RdmaException(
                Kind.PEER_LOST, "the iWARP connection ended: " + refusal.getMessage(), refusal)
            : refusal);
  }

  void noteFlush() {
    if (isClosing()) {
      return;
    }
    failUnlessExplained(
        domain.port.info.isIwarp()
            ? new RdmaException(
                Kind.PEER_LOST,
                "the iWARP connection ended. The peer closed it, a send found no receive, or one side's request broke the other's key, rights or bounds")
            : new RdmaException(
                Kind.BROKEN,
                "the device stopped the queue pair, most likely because a request of the peer had a wrong key, lacked the right or was out of bounds"));
  }

  private void noteFault(RdmaException fault) {
    // iWARP calls a receive that is too small fatal, and its completion says more.
    end(fault, fault.kind() != Kind.DEVICE || domain.port.info.isIwarp());
  }

  private void end(RdmaException reason, boolean symptom) {
    synchronized (causeLock) {
      if (cause == null || (causeMayImprove && !symptom)) {
        cause = reason;
        causeMayImprove = symptom;
      }
    }
    beginClose(reason);
  }

  @Override
  void onClose(RdmaException reason) {
    synchronized (causeLock) {
      if (cause == null) {
        cause = reason;
        causeMayImprove = false;
      }
    }
    sends.stop();
    receives.stop();
  }

  @Override
  void release() {
    sends.awaitPoster();
    receives.awaitPoster();
    try {
      provider.abort();
    } catch (RuntimeException | Error e) {
      LOG.debug("Could not abort the {}; destroying it stops it too", this, e);
    }
    drain();
    try {
      provider.close();
      scratches.forEach(Scratch::close);
    } finally {
      drain();
      RdmaException finalCause;
      synchronized (causeLock) {
        causeMayImprove = false;
        finalCause = requireNonNull(cause);
      }
      for (RingQueue queue : List.of(sends, receives)) {
        queue.close(finalCause);
        queue.poller.stopCounting(queue);
        domain.port.queues.remove(queue);
      }
      companions.forEach(companion -> companion.beginClose(finalCause));
      plan.cancel();
      ended.complete(finalCause);
    }
  }

  private void drain() {
    plan.sendCq().poller.drain(plan.sendCq());
    if (!plan.receiveCq().equals(plan.sendCq())) {
      plan.receiveCq().poller.drain(plan.receiveCq());
    }
  }
}
