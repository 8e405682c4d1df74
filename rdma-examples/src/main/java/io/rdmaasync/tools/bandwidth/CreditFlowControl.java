package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.LocalMemory;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.QueuePair;
import io.rdmaasync.Received;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;

/**
 * Sends for iWARP, where one that finds no receive ends the connection. Each receive that the
 * device holds earns the peer one send, and the credits travel on a channel of their own.
 */
final class CreditFlowControl implements FlowControl {
  /** Above any queue depth, and so above the credits that an honest peer can have given. */
  private static final int UNLIMITED = 1 << 28;

  private final QueuePair queuePair;
  private final MessageChannel credits;
  private final Semaphore sendsAllowed = new Semaphore(0);
  private final Semaphore receivesToAnnounce = new Semaphore(0);

  /** Keeps receives out of the library's backlog, where a message would not find them. */
  private final Semaphore freeReceiveSlots;

  CreditFlowControl(QueuePair queuePair, MessageChannel credits) {
    this.queuePair = queuePair;
    this.credits = credits;
    freeReceiveSlots = new Semaphore(queuePair.connection().options().receiveDepth());
    Thread.startVirtualThread(this::receiveCredits);
    Thread.startVirtualThread(this::sendCredits);
    var _ = queuePair.closed().thenRun(this::unblockAll);
  }

  @Override
  public CompletableFuture<Void> send(LocalMemory message) {
    sendsAllowed.acquireUninterruptibly();
    return queuePair.send(message);
  }

  @Override
  public CompletableFuture<Received> recv(LocalMemory buffer) {
    freeReceiveSlots.acquireUninterruptibly();
    CompletableFuture<Received> received;
    // One at a time, so that no other thread is still posting this receive when the call returns.
    synchronized (this) {
      received = queuePair.recv(buffer);
    }
    receivesToAnnounce.release();
    return received.whenComplete((_, _) -> freeReceiveSlots.release());
  }

  private void sendCredits() {
    try {
      while (true) {
        receivesToAnnounce.acquireUninterruptibly();
        int count = 1 + receivesToAnnounce.drainPermits();
        if (count >= UNLIMITED) {
          return;
        }
        credits.send(ByteBuffer.allocate(Integer.BYTES).putInt(count).array()).join();
      }
    } catch (CompletionException e) {
      queuePair.close();
    }
  }

  private void receiveCredits() {
    try {
      while (true) {
        var message = ByteBuffer.wrap(credits.recv().join().orElse(new byte[0]));
        int count = message.remaining() == Integer.BYTES ? message.getInt() : 0;
        if (count < 1 || count > UNLIMITED - sendsAllowed.availablePermits()) {
          return;
        }
        sendsAllowed.release(count);
      }
    } catch (CompletionException e) {
      // The workers learn of it from the queue pair.
    } finally {
      queuePair.close();
    }
  }

  /** Lets those who wait go on to the closed queue pair, which fails them. */
  private void unblockAll() {
    sendsAllowed.release(UNLIMITED);
    receivesToAnnounce.release(UNLIMITED);
  }
}
