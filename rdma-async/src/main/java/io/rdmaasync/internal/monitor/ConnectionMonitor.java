package io.rdmaasync.internal.monitor;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.Counters;
import io.rdmaasync.DeviceStatus;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.queue.CounterSnapshot;
import io.rdmaasync.internal.queue.NamedException;
import io.rdmaasync.internal.queue.Origin;
import io.rdmaasync.internal.queue.RingQueue;
import io.rdmaasync.internal.runtime.PrintableText;
import io.rdmaasync.internal.runtime.SpinLock;
import io.rdmaasync.internal.runtime.StackRoom;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One queue pair as an operator sees it. {@link #toString} is its name.
 *
 * <p>No operation reads a clock. Instead each call of {@link #counters} compares the queues' counts
 * with those of the call before, and the {@link DeviceMonitor} makes a call every second.
 */
public final class ConnectionMonitor {
  private final SpinLock lock = new SpinLock();
  private final Optional<String> label;
  private final String localName;
  private final RingQueue sends;
  private final RingQueue receives;
  private volatile Origin origin;
  private volatile LayerGauge layer = LayerGauge.NONE;
  private volatile @Nullable InetSocketAddress peerAddress;
  private volatile boolean userKnowsOfEnd;
  private volatile boolean ending;
  private volatile long failuresAtEnd;

  // Guarded by this.
  private final ProgressClock sendSide = new ProgressClock();
  private final ProgressClock layerSide = new ProgressClock();
  private final ProgressClock anyOperation = new ProgressClock();
  private long layerProgress = -1;

  /** The count of finished requests at which those ahead of the layer's last frame have gone. */
  private long queueAheadOfLayer;

  public ConnectionMonitor(
      int number, Optional<String> label, String device, RingQueue sends, RingQueue receives) {
    this.label = label.filter(text -> !text.isEmpty());
    this.localName =
        "queue pair 0x%06x%s of %s"
            .formatted(number, this.label.map(text -> " \"" + text + "\"").orElse(""), device);
    this.origin = new Origin(localName, null);
    this.sends = sends;
    this.receives = receives;
  }

  /** Adds the counts of the queue pair's layer. The gauge must not refer to the user's handle. */
  public void attach(LayerGauge gauge) {
    layer = gauge;
  }

  /** Adds the peer to the name. */
  public void notePeer(ConnectionInfo info) {
    InetSocketAddress socket = info.peerAddress().orElse(null);
    peerAddress = socket;
    origin =
        socket == null
            ? new Origin(localName + " to " + info.remote(), info.remote().toString())
            : new Origin(
                localName + " to " + PrintableText.inDigits(socket),
                socket.getHostString() + " port " + socket.getPort() + ", " + info.remote());
  }

  public Origin origin() {
    return origin;
  }

  /** Returns the error with this queue pair's name and peer, unless it has them. */
  public RdmaException named(RdmaException error) {
    return NamedException.of(error, origin);
  }

  /**
   * Notes that the user waits for the end or has asked for it, so that a break needs no warning.
   */
  public void noteEndIsWatched() {
    userKnowsOfEnd = true;
  }

  /** Notes whether a future of the user's is about to fail. No lock may be held. */
  public void noteEnding() {
    LayerGauge.Reading reading = layer.read();
    if (reading.waitingSends() > 0 || reading.waitingReceives() > 0) {
      userKnowsOfEnd = true;
    }
    failuresAtEnd = sends.failures() + receives.failures();
    ending = true;
  }

  boolean isEnding() {
    return ending;
  }

  /** Returns whether the user has closed the queue pair, or a future has reported its end. */
  boolean userKnowsOf(RdmaException cause) {
    if (userKnowsOfEnd) {
      return true;
    }
    // A layer's own sends and receives fail too, and the user does not see those.
    return layer.equals(LayerGauge.NONE)
        ? sends.failures() + receives.failures() > failuresAtEnd
        : cause
            .operation()
            .filter(name -> !name.equals("send") && !name.equals("recv"))
            .isPresent();
  }

  DeviceStatus.Connection status() {
    return status(sample());
  }

  DeviceStatus.Connection status(Counters counters) {
    return new StatusSnapshot.Entry(toString(), label, Optional.ofNullable(peerAddress), counters);
  }

  CounterSnapshot queueCounters() {
    return sends.counters().plus(receives.counters());
  }

  public Counters counters() {
    StackRoom.forCall();
    return sample();
  }

  ConnectionCounters sample() {
    // Outside the lock, since the layer takes its own. A stale reading can only restart a clock.
    LayerGauge.Reading reading = layer.read();
    try (var _ = lock.hold()) {
      // First, so that a request seen in flight cannot be one that this count already includes.
      long freed = sends.freed();
      CounterSnapshot sendCounts = sends.counters();
      CounterSnapshot both = sendCounts.plus(receives.counters());
      long now = System.nanoTime();
      long stalled =
          Math.max(
              sendSide.sample(sendCounts.inFlight() > 0, freed, now),
              layerSide.sample(
                  layerWaitsForPeer(reading, freed, sendCounts), reading.progress(), now));
      long idle = anyOperation.sample(true, both.operations(), now);
      return new ConnectionCounters(
          both, reading, Duration.ofNanos(stalled), Duration.ofNanos(idle));
    }
  }

  /**
   * A layer whose frames are queued behind the user's long writes is not stalled, as long as those
   * finish. Writes that came later are no excuse, or a steady flow of them would hide a stall.
   */
  private boolean layerWaitsForPeer(
      LayerGauge.Reading reading, long freed, CounterSnapshot sendCounts) {
    if (!reading.hasWork()) {
      layerProgress = -1;
      return false;
    }
    if (reading.progress() != layerProgress) {
      layerProgress = reading.progress();
      queueAheadOfLayer = freed + sendCounts.inFlight() + sendCounts.backlog();
    }
    return freed >= queueAheadOfLayer || sendCounts.inFlight() == 0;
  }

  @Override
  public String toString() {
    return String.valueOf(origin.name());
  }
}
