package io.rdmaasync.internal.engine;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.RdmaException;
import io.rdmaasync.Received;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.monitor.ConnectionMonitor;
import io.rdmaasync.internal.provider.Opcode;
import io.rdmaasync.internal.queue.CompletionBatch;
import io.rdmaasync.internal.queue.CompletionListener;
import io.rdmaasync.internal.queue.Finisher;
import io.rdmaasync.internal.queue.QueueLane;
import io.rdmaasync.internal.runtime.Shortage;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair's sends and receives for a layer of the library, which gets their outcomes without a
 * stage. A thread that waits on that layer's futures can therefore poll for them.
 */
public final class RawMessages {
  /** Takes an outcome, under the rules of {@link CompletionListener}, and never within the call. */
  public interface Listener {
    /** The outcome is an {@link RdmaException}, a {@link Received}, or null for a send. */
    void onOutcome(@Nullable Object outcome, Finisher finisher);

    /** Ends the layer and its queue pair, for what {@link #onOutcome} threw. */
    void onError(RdmaException cause);
  }

  private final QueuePairCore core;

  RawMessages(QueuePairCore core) {
    this.core = core;
  }

  /** Sends on a queue pair that is connected. */
  public void send(LocalMemory message, Listener listener) {
    var _ =
        core.sends.submit(new ListenedSend(core, core.sendRules.check(message, false), listener));
  }

  public void recv(LocalMemory buffer, Listener listener) {
    var _ =
        core.receives.submit(
            new ListenedReceive(core, core.receiveRules.check(buffer, true), listener));
  }

  /** Keeps the memory allocated until {@link #release}, or returns false if it is closed. */
  public boolean hold(LocalMemory memory) {
    return ((AbstractLocalMemory) memory).hold.take();
  }

  public void release(LocalMemory memory) {
    ((AbstractLocalMemory) memory).hold.release();
  }

  /** Yields why the queue pair ended, once every listener has had its outcome. */
  public CompletableFuture<RdmaException> ended() {
    return core.ended();
  }

  public boolean completionMeansDelivery() {
    return core.domain.device.info.supports(DeviceInfo.Feature.COMPLETION_MEANS_DELIVERY);
  }

  /** Returns whether the handshake has shown that the peer has a layer too, and so will greet. */
  public boolean peerHasLayer() {
    return core.peerHasLayer;
  }

  /** Returns whether a send waits for the peer's device to take it. */
  public boolean hasSendsInFlight() {
    return core.sends.inFlight() > 0;
  }

  public ConnectionMonitor monitor() {
    return core.monitor;
  }

  public QueueLane sendLane() {
    return core.sends.lane;
  }

  /** Notes that the peer has closed in order, which on iWARP the connection's end does not show. */
  public void noteLastFrame() {
    core.sends.expectEnd();
    core.receives.expectEnd();
  }

  public QueueLane receiveLane() {
    return core.receives.lane;
  }

  private record Told(Listener listener, @Nullable Object outcome)
      implements CompletionListener.OfQueue {
    @Override
    public void onCompletion(Finisher finisher) {
      listener.onOutcome(outcome, finisher);
    }

    @Override
    public void onError(RdmaException cause) {
      listener.onError(cause);
    }

    void inBackground() {
      Finisher.inBackground(
          finisher -> {
            try {
              onCompletion(finisher);
            } catch (RuntimeException | Error e) {
              onError(Shortage.explain(e));
            }
          });
    }
  }

  private static final class ListenedSend extends TransferOperation {
    private final Listener listener;

    ListenedSend(QueuePairCore core, AbstractLocalMemory message, Listener listener) {
      super(core, Opcode.SEND, message, null, 0);
      this.listener = listener;
    }

    @Override
    public void report(@Nullable Object outcome, CompletionBatch batch) {
      batch.addListener(new Told(listener, outcome));
    }

    /** The queue refused it, perhaps within the call. */
    @Override
    public void finish(@Nullable Object outcome) {
      new Told(listener, outcome).inBackground();
    }
  }

  private static final class ListenedReceive extends Receive<Received> {
    private final Listener listener;

    ListenedReceive(QueuePairCore core, AbstractLocalMemory buffer, Listener listener) {
      super(core.receives, buffer, core);
      this.listener = listener;
    }

    @Override
    public void report(@Nullable Object outcome, CompletionBatch batch) {
      batch.addListener(new Told(listener, outcome));
    }

    /** The queue refused it, perhaps within the call. */
    @Override
    public void finish(@Nullable Object outcome) {
      new Told(listener, outcome).inBackground();
    }
  }
}
