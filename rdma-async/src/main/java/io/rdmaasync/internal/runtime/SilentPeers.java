package io.rdmaasync.internal.runtime;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/**
 * The peers that a listener has accepted and whose next message it waits for. It decides which of
 * them must give way when the listener is at its limit.
 *
 * <p>In a burst, healthy peers are slow to speak. So a listener at its limit leaves newcomers in
 * the kernel's backlog, and drops a peer only when its patience has run out, and silent peers hold
 * at least half of its places. Fewer leave enough for the others. A flood of silent peers could
 * keep healthy ones in that backlog for long. So the patience halves each time that a whole limit's
 * worth has been dropped, and is restored once the dropping has stopped.
 *
 * <p>On a loaded host every peer is slow. So the patience is never less than a few times the
 * longest wait that has lately ended in an {@linkplain #noteAnswer answer}.
 *
 * <p>It has no lock. Every {@code now} is a reading of {@link System#nanoTime}.
 */
public final class SilentPeers<T> {
  private static final long LEAST_PATIENCE_NANOS = 50_000_000;
  private static final int PATIENCE_PER_SLOWEST_ANSWER = 4;

  private final SequencedMap<T, Long> arrivals = new LinkedHashMap<>();
  private final int limit;
  private final long fullPatienceNanos;
  private long dropped;
  private long lastDrop;
  private long slowestAnswerNanos;
  private long slowestAnswerAt;

  /** Takes the listener's limit on peers, and its patience when there is no flood. */
  public SilentPeers(int limit, Duration patience) {
    this.limit = limit;
    this.fullPatienceNanos = patience.toNanos();
  }

  public void add(T peer, long now) {
    arrivals.put(peer, now);
  }

  /** Returns whether the peer was one of them. */
  public boolean remove(T peer) {
    return arrivals.remove(peer) != null;
  }

  /** Does {@link #remove} for a peer that has proved healthy, and learns how long that may take. */
  public boolean noteAnswer(T peer, long now) {
    Long since = arrivals.remove(peer);
    if (since != null && now - since >= slowestRecentAnswer(now)) {
      slowestAnswerNanos = now - since;
      slowestAnswerAt = now;
    }
    return since != null;
  }

  private long slowestRecentAnswer(long now) {
    return now - slowestAnswerAt > fullPatienceNanos ? 0 : slowestAnswerNanos;
  }

  public int size() {
    return arrivals.size();
  }

  /** Returns a copy. */
  public List<T> oldestFirst() {
    return List.copyOf(arrivals.keySet());
  }

  /** Removes and returns the oldest, if it must give way. */
  public @Nullable T takeOverdue(long now) {
    if (now - lastDrop > fullPatienceNanos) {
      dropped = 0;
    }
    long halvings = Math.min(dropped / limit, Long.SIZE - 1);
    long patience = Math.max(LEAST_PATIENCE_NANOS, fullPatienceNanos >> halvings);
    patience = Math.max(patience, PATIENCE_PER_SLOWEST_ANSWER * slowestRecentAnswer(now));
    Map.Entry<T, Long> oldest = arrivals.firstEntry();
    if (oldest == null || 2 * arrivals.size() < limit || now - oldest.getValue() < patience) {
      return null;
    }
    dropped++;
    lastDrop = now;
    arrivals.remove(oldest.getKey());
    return oldest.getKey();
  }
}
