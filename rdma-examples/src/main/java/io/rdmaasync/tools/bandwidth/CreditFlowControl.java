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
 * Keeps a send from arriving before its receive is posted, which on iWARP would end the connection.
 * A credit is the right to send one message.
 *
 * <ol>
 *   <li>A receiver waits for a free slot in the device's receive queue, and posts its receive.
 *       Without a slot the receive would wait inside the library, where no message can find it.
 *   <li>A thread counts the receives posted since its last message, and sends that number to the
 *       peer as credits. It uses a separate channel, so that credits take none of the measured
 *       receives.
 *   <li>A thread at the peer adds the credits to a semaphore.
 *   <li>A sender takes one credit before each send, and blocks while there is none.
 * </ol>
 *
 * <p>When the queue pair closes, the blocked senders get unlimited credits, and their sends fail.
 */
final class CreditFlowControl implements FlowControl {
  /** This is above any queue depth, so a correct peer never grants so many credits. */
  private static final int UNLIMITED = 1 << 28;

  private final QueuePair queuePair;
  private final MessageChannel credits;
  private final Semaphore sendsAllowed = new Semaphore(0);
  private final Semaphore receivesToAnnounce = new Semaphore(0);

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
    // A concurrent call could leave this receive for another thread to post, and the credit would
    // be early. The lock makes sure that the receive is posted when the call returns.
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
      // Closing the queue pair below reports the failure to the workers.
    } finally {
      queuePair.close();
    }
  }

  /**
   * Wakes the blocked senders and the thread that sends credits, after the queue pair has closed.
   */
  private void unblockAll() {
    sendsAllowed.release(UNLIMITED);
    receivesToAnnounce.release(UNLIMITED);
  }
}
