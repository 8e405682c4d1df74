/**
 * Work queues, completion queues and the poller: an operation's way from its call to its result.
 *
 * <p>To follow an operation, read {@code WorkQueue} (posting), {@code RingQueue} (matching a
 * completion to its operation), {@code Poller} and {@code CompletionBatch} (finishing its future).
 * The package {@code polling} lets a thread in {@code join()} poll for itself.
 *
 * <p>Any thread may post. One at a time does so for a {@code WorkQueue}, and is called its poster.
 * One at a time polls for a {@code Poller}: its own thread, or one that waits for a result.
 *
 * <p>The order of locks is the polling lock, a message channel's lock, a work queue's lock, the
 * provider's. No thread blocks on the first, and only a queue that is closing waits for the third.
 */
package io.rdmaasync.internal.queue;
