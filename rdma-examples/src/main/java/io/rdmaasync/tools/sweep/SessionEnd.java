package io.rdmaasync.tools.sweep;

import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.measure.WarmUp;
import io.rdmaasync.tools.peer.Peer;
import io.rdmaasync.tools.peer.Session;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.LongSupplier;

/** A far end that is this program too, so that the ends warm up together and share their costs. */
public abstract class SessionEnd implements FarEnd {
  private static final List<Key> SHARED =
      List.of(Key.CPU_PERCENT, Key.GC_PAUSES, Key.GC_PAUSE_SECONDS, Key.WARMUP_SETTLED);

  /** The run that this trial is a part of. */
  protected final Session session;

  private final WarmUp warmUp;

  /** Creates the end. It connects nothing yet. */
  protected SessionEnd(Session session, MeasuringFlags flags) {
    this.session = session;
    warmUp = flags.warmUp();
  }

  /** Creates a pass, with its receives posted. */
  protected abstract Pass newPass();

  /** Warms up for as long as any end wants to. */
  protected final WarmUp.Outcome warmUp(WarmUp.Pass together)
      throws InterruptedException, ExecutionException {
    return warmUp.run(session.console(), together, session::agreeToGoOn);
  }

  @Override
  public final Pass nextPass() {
    Pass pass = newPass();
    session.barrier("start");
    return pass;
  }

  @Override
  public final void watch(LoopLimit limit, CompletableFuture<?> work, LongSupplier tick)
      throws InterruptedException, ExecutionException {
    limit.watch(
        work,
        () -> {
          var _ = tick.getAsLong();
          // A worker that sleeps or waits on a socket would not notice that a peer is lost.
          session.peers().forEach(Peer::check);
          if (session.stopRequested()) {
            limit.cutShort();
          }
        });
  }

  /**
   * This also confirms {@code --verify}: a peer that found a wrong byte fails, and sends nothing.
   */
  @Override
  public final Fields finish(Fields figures) {
    var mine = new Fields();
    SHARED.forEach(key -> mine.put(key, figures.get(key)));
    session.peers().forEach(peer -> peer.send("cost", mine));
    var theirs = session.peers().stream().map(peer -> peer.receive("cost")).toList();
    var added = new Fields();
    if (!session.oneProcess() && theirs.size() == 1) {
      added
          .put(Key.PEER_CPU_PERCENT, theirs.getFirst().number(Key.CPU_PERCENT))
          .put(Key.PEER_GC_PAUSES, theirs.getFirst().count(Key.GC_PAUSES))
          .put(Key.PEER_GC_PAUSE_SECONDS, theirs.getFirst().number(Key.GC_PAUSE_SECONDS));
    }
    return theirs.stream().anyMatch(WarmUp::endedUnsettled)
        ? added.put(Key.WARMUP_SETTLED, false)
        : added;
  }
}
