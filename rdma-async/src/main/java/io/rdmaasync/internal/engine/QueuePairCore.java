package io.rdmaasync.internal.engine;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.Counters;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.base.Domain;
import io.rdmaasync.internal.base.Resource;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.memory.MemoryRules;
import io.rdmaasync.internal.monitor.ConnectionMonitor;
import io.rdmaasync.internal.provider.Completions;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.provider.ProviderQueuePair;
import io.rdmaasync.internal.provider.ReceiveChain;
import io.rdmaasync.internal.provider.SendChain;
import io.rdmaasync.internal.queue.DeviceQueues;
import io.rdmaasync.internal.queue.Operation;
import io.rdmaasync.internal.queue.Origin;
import io.rdmaasync.internal.queue.QueueTable;
import io.rdmaasync.internal.queue.RingOwner;
import io.rdmaasync.internal.queue.RingQueue;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Milestone;
import io.rdmaasync.internal.runtime.SpinLock;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A reliable or datagram queue pair: its two queues, and the one way in which it ends.
 *
 * <p>Whatever the reason for the end, {@link #release} does this:
 *
 * <ol>
 *   <li>Stop posting, and move the queue pair to the error state, which stops the device.
 *   <li>Take the completions that are already in the completion queues.
 *   <li>Destroy the provider's queue pair.
 *   <li>Fail the operations that are left.
 * </ol>
 *
 * <p>So no future depends on the device flushing it, no success is reported as a failure, and no
 * memory is released under the device. If the device refuses both to abort and to destroy, the
 * memory of what is posted is not used again.
 */
final class QueuePairCore extends Resource implements RingOwner {
  private static final Logger LOG = LoggerFactory.getLogger(QueuePairCore.class);
  private static final Duration FLUSH_TIMEOUT = Duration.ofSeconds(1);
  private static final Duration FLUSH_PAUSE = Duration.ofMillis(1);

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
  final TransportErrors transportErrors;
  final ConnectionMonitor monitor;

  // Only where the device lets a send that finds no receive end the connection, and no layer counts
  // receives: a raw queue pair on iWARP.
  final @Nullable SendGate gate;
  final ReceiveCredits.@Nullable Account account;

  private final QueueTable table;
  private final QueuePairPlan plan;
  private final Set<Resource> closedAfterwards = ConcurrentHashMap.newKeySet();
  private final Milestone<RdmaException> ended = new Milestone<>(() -> "end of " + this);
  private final List<SlotBuffers> slotBuffers = new CopyOnWriteArrayList<>();
  private final SpinLock causeLock = new SpinLock();
  private @Nullable RdmaException cause;
  private @Nullable RdmaException namedCause;
  private boolean causeMayImprove = true;
  private boolean destroyed;

  /** Whether the handshake has shown that the peer has a message channel or byte stream too. */
  volatile boolean peerHasLayer;

  private volatile String path = "to the peer";

  private QueuePairCore(
      Domain domain, QueueTable table, QueuePairPlan plan, ProviderQueuePair provider) {
    super("queue pair");
    this.domain = domain;
    this.options = plan.options();
    this.table = table;
    this.transportErrors = TransportErrors.of(domain.device.info);
    this.plan = plan;
    this.provider = provider;
    this.number = provider.number();
    this.inlineBytes = Math.min(options.inlineBytes(), provider.inlineBytes());
    this.shared = plan.shared();
    ReceiveChain receiveChain = shared == null ? provider.receives() : null;
    ReceiveCredits credits = shared == null ? null : shared.credits;
    boolean needsCredits = domain.device.info.isIwarp() && !QueuePairPlan.hasLayer(options);
    if (needsCredits && receiveChain != null) {
      credits = new ReceiveCredits(receiveChain, options.receiveDepth(), /* isShared= */ false);
      receiveChain = credits;
    }
    this.account = credits == null ? null : credits.openAccount();
    this.gate =
        needsCredits
            ? new SendGate(provider.sends(), options.sendDepth(), plan.sendSlices())
            : null;
    this.sendChain = gate == null ? provider.sends() : gate;
    this.sends =
        new RingQueue(
            this, plan.sendCq().lane, sendChain, plan.sendLimits(provider.sendDepthLimit()));
    this.receives = new RingQueue(this, plan.receiveCq().lane, receiveChain, plan.receiveLimits());
    this.sendRules = new MemoryRules(domain, plan.sendSlices());
    this.receiveRules = new MemoryRules(domain, plan.receiveSlices());
    this.monitor =
        new ConnectionMonitor(number, options.label(), domain.device.info.name(), sends, receives);
  }

  /** Creates a datagram queue pair if there is a qkey, and else a reliable one. */
  static QueuePairCore create(
      Domain domain, DeviceQueues queues, QueuePairOptions options, OptionalInt qkey) {
    QueuePairPlan plan = QueuePairPlan.reserve(domain, queues, options, qkey);
    var firstFault = new CompletableFuture<RdmaException>();
    QueuePairCore core;
    try {
      core =
          new QueuePairCore(
              domain,
              queues.table,
              plan,
              domain.provider.createQueuePair(plan.spec(), firstFault::complete));
    } catch (RuntimeException | Error e) {
      plan.cancel();
      throw e;
    }
    for (RingQueue queue : List.of(core.sends, core.receives)) {
      queues.table.add(queue);
      queue.poller.startCounting(queue);
    }
    options.stallTimeout().ifPresent(timeout -> StallWatch.start(core, timeout));
    core.attachTo(plan.parents());
    LibraryThreads.whenDone(firstFault, (fault, _) -> core.noteFault(fault));
    return core;
  }

  /** Registers bytes for each slot of a queue, which last as long as the queue pair. */
  SlotBuffers createSlotBuffers(RingQueue queue, int stride) {
    return use(
        () -> {
          var buffers = new SlotBuffers(domain, queue, stride);
          slotBuffers.add(buffers);
          LibraryThreads.whenDone(ended, (_, _) -> buffers.free());
          return buffers;
        });
  }

  /** Closes a resource once this queue pair, which the caller has pinned, has ended. */
  void closeAfterwards(Resource other) {
    closedAfterwards.add(other);
    LibraryThreads.whenDone(other.released(), (_, _) -> closedAfterwards.remove(other));
  }

  /**
   * Returns a request's flags, but for whether it is signalled. A gathered one never goes inline:
   * some drivers would send its first slice alone.
   */
  int flags(Opcode opcode, AbstractLocalMemory memory) {
    return !opcode.fills()
            && memory.slices == 1
            && memory.length <= inlineBytes
            && memory.mayGoInline
        ? SendChain.INLINE
        : 0;
  }

  void notePath(String path) {
    this.path = path;
  }

  @Override
  public Origin origin() {
    return monitor.origin();
  }

  @Override
  public String toString() {
    return monitor.toString();
  }

  String describePath() {
    return path;
  }

  Counters counters() {
    return monitor.counters();
  }

  /** Yields the final cause, on a library thread, once the futures are finished. */
  Milestone<RdmaException> ended() {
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

  /** Makes this the cause if the queue pair ends for a symptom, without ending it. */
  void expectEnd(RdmaException reason) {
    try (var _ = causeLock.hold()) {
      if (cause == null) {
        cause = reason;
      }
    }
  }

  /** Some drivers refuse a post to a queue pair that has failed, where others flush it. */
  @Override
  public void postRefused(RdmaException refusal) {
    failUnlessExplained(transportErrors.postRefused(refusal));
  }

  @Override
  public boolean isSendSide(RingQueue queue) {
    return queue.equals(sends);
  }

  @Override
  public void noteFlush() {
    if (!isClosing()) {
      failUnlessExplained(transportErrors.flushed());
    }
  }

  @Override
  public RdmaException explain(
      Operation<?> operation, int batchIndex, Completions completions, int index) {
    return CompletionErrors.explain(operation, batchIndex, completions, index, this);
  }

  @Override
  protected void onPortFault(RdmaException fault) {
    fail(fault);
  }

  @Override
  protected void onUsersClose() {
    monitor.noteEndIsWatched();
  }

  @Override
  protected boolean closesFirst() {
    return true;
  }

  private void noteFault(RdmaException fault) {
    end(fault, transportErrors.isSymptom(fault));
  }

  private void end(RdmaException reason, boolean symptom) {
    followParents();
    try (var _ = causeLock.hold()) {
      if (cause == null || (causeMayImprove && !symptom)) {
        cause = reason;
        causeMayImprove = symptom;
      }
    }
    beginClose(reason);
  }

  @Override
  protected void onClose(RdmaException reason) {
    try (var _ = causeLock.hold()) {
      if (cause == null) {
        cause = reason;
        causeMayImprove = false;
      }
    }
    sends.stop();
    receives.stop();
  }

  @Override
  protected void release() {
    inSteps(
        this::stopAndDestroy,
        () -> slotBuffers.forEach(this::deregister),
        this::drain,
        this::closeAccount,
        monitor::noteEnding,
        () -> sends.close(finalCause()),
        () -> receives.close(finalCause()),
        () -> sends.poller.stopCounting(sends),
        () -> receives.poller.stopCounting(receives),
        () -> table.remove(sends),
        () -> table.remove(receives),
        () -> closedAfterwards.forEach(other -> other.beginClose(finalCause())),
        plan::cancel,
        () -> ended.complete(finalCause()));
  }

  private void stopAndDestroy() {
    if (destroyed) {
      return;
    }
    sends.awaitPoster();
    receives.awaitPoster();
    if (gate != null) {
      gate.stop();
    }
    boolean aborted = abort();
    drain();
    if (aborted && provider.mustFlushBeforeClose()) {
      awaitFlushes();
    }
    destroyed = true;
    destroy(aborted);
  }

  private void closeAccount() {
    if (account != null) {
      account.close();
    }
  }

  private RdmaException finalCause() {
    try (var _ = causeLock.hold()) {
      causeMayImprove = false;
      if (namedCause == null) {
        namedCause = monitor.named(requireNonNull(cause));
      }
      return namedCause;
    }
  }

  /** Returns whether it has ended for this very reason, and no other. */
  @SuppressWarnings("ReferenceEquality")
  boolean endedFor(@Nullable RdmaException reason) {
    try (var _ = causeLock.hold()) {
      return cause == reason;
    }
  }

  private boolean abort() {
    try {
      provider.abort();
      return true;
    } catch (RuntimeException | Error e) {
      LOG.debug("Could not abort the {}; destroying it stops it too", this, e);
      return false;
    }
  }

  private void awaitFlushes() {
    long start = System.nanoTime();
    while (!(sends.isFlushed(gate == null ? 0 : gate.held()) && receives.isFlushed(0))
        && System.nanoTime() - start < FLUSH_TIMEOUT.toNanos()) {
      LockSupport.parkNanos(FLUSH_PAUSE.toNanos());
      drain();
    }
  }

  private void destroy(boolean aborted) {
    try {
      provider.close();
    } catch (RuntimeException | Error e) {
      if (aborted) {
        LOG.warn("The {} has stopped, but could not be destroyed", this, e);
      } else {
        RdmaException why = UnstoppableQueue.report(this, e);
        sends.noteUnstoppable(why);
        receives.noteUnstoppable(why);
      }
    }
  }

  /**
   * Safe even if the queue pair could not be stopped: either the key is revoked, or the bytes stay
   * allocated.
   */
  private void deregister(SlotBuffers buffers) {
    try {
      buffers.close();
    } catch (RuntimeException e) {
      LOG.warn("Could not deregister the buffers of the {}, which stay allocated", this, e);
    }
  }

  private void drain() {
    plan.sendCq().poller.drain(plan.sendCq());
    if (!plan.receiveCq().equals(plan.sendCq())) {
      plan.receiveCq().poller.drain(plan.receiveCq());
    }
  }
}
