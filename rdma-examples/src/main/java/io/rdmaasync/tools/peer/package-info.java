/**
 * Connects the two ends of a command, and keeps them in step.
 *
 * <ol>
 *   <li>The client makes the control connection, a message channel that carries JSON.
 *   <li>The ends exchange a hello, to check that they run the same command, and merge their flags.
 *   <li>For each run the server sends a random token, and the client connects its queue pairs with
 *       it.
 *   <li>The ends pass barriers, and exchange their results. A failure or Ctrl-C on one reaches the
 *       others.
 * </ol>
 *
 * <p>A {@code Session} runs on the command's thread; in a one-process run, the server's has a
 * thread of its own. One virtual thread accepts connections, one for each {@code Peer} reads its
 * messages, and a platform thread forwards Ctrl-C. The only locks are the monitors of a {@code
 * PlainSocket} and of a {@code FutureQueue}. The queue completes futures under its lock, so their
 * callbacks must not block.
 */
@NullMarked
package io.rdmaasync.tools.peer;

import org.jspecify.annotations.NullMarked;
