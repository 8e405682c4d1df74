package io.rdmaasync.internal.queue;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.LibraryThreads;
import io.rdmaasync.internal.runtime.Shortage;

/**
 * Reports what goes wrong while a thread holds a {@link WorkQueue}'s lock. That is the teardown of
 * an operation or a queue, so each method waits for heap if it must: an error thrown there would
 * leave the queue locked for good.
 */
final class PostingFailures {
  private PostingFailures() {}

  static RdmaException overloaded(boolean sendQueue, int depth, int backlogLimit) {
    while (true) {
      try {
        return new RdmaException(
            Kind.OVERLOADED,
            (sendQueue ? "the send queue is full: " : "the receive queue is full: ")
                + depth
                + " operations are posted and "
                + backlogLimit
                + " more wait. Await some before starting more or, on a queue pair, raise QueuePairOptions.withBacklogLimit");
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
  }

  /**
   * Fails an operation that was never posted.
   *
   * @param shared whether its caller has it by now, and so may have added stages, which must not
   *     run on the poster
   */
  static void refuse(Operation<?> operation, RdmaException cause, boolean shared) {
    while (true) {
      try {
        RdmaException error = operation.notPosted(cause);
        if (shared) {
          LibraryThreads.prompt().execute(() -> operation.finish(error));
        } else {
          operation.finish(error);
        }
        return;
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
  }

  /** Breaks the owner, whose provider may have taken any first part of a chain. */
  static void breakOwner(QueueOwner owner, Throwable error) {
    while (true) {
      try {
        if (error instanceof RdmaException refused) {
          owner.postRefused(refused);
        } else {
          owner.fail(Shortage.explain(error));
        }
        return;
      } catch (Error e) {
        Shortage.recoverFrom(e);
      }
    }
  }

  /** Loads this class while there is heap for that. */
  static void load() {}
}
