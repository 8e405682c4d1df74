/**
 * Calls: requests and replies on a message channel, with large bodies moved by the server's
 * one-sided transfers. docs/wire-formats.md gives the format.
 *
 * <p>A client has one lock, which guards its connections and calls. On a server each connection has
 * its own, and the server's guards only the set of connections. All are spin locks. A client's or
 * connection's comes after the polling lock, and before the server's and a channel's, and those of
 * {@code Turns} and {@code CallMemory}.
 *
 * <p>Whichever thread polls reads the frames, so a thread that joins a call can fetch its own
 * reply, and a handler's thread its own request. Users' futures are finished, and threads are
 * started and interrupted, outside the locks.
 *
 * <p>Whatever is thrown while a frame is read or sent aborts that connection, whose end then fails
 * its calls. So a call leaves its connection only once its outcome has been handed on.
 */
@NullMarked
package io.rdmaasync.internal.rpc;

import org.jspecify.annotations.NullMarked;
