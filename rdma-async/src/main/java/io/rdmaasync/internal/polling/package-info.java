/**
 * Decides who polls a poller's completion queues: its own thread, or one that waits for a result.
 * {@code WhoPolls} draws the whole scheme. Nothing here knows what a completion is, and no thread
 * ever waits for a lock here.
 */
@NullMarked
package io.rdmaasync.internal.polling;

import org.jspecify.annotations.NullMarked;
