/**
 * Work queues, completion queues and the poller: an operation's way from its call to its result.
 */
package io.rdmaasync.internal.queue;
