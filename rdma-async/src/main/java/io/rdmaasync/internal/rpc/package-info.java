/**
 * Calls: requests and replies on a message channel, with large bodies moved by the server's
 * one-sided transfers. docs/calls.md gives the format.
 *
 * <p>A client has one lock, and so has a server. Each guards that end's connections and calls, and
 * comes after the polling lock and before a channel's. Whichever thread polls reads the frames, so
 * a thread that joins a call can fetch its own reply, and an idle worker its own next request.
 * Users' futures are finished, and handlers run and interrupted, outside these locks.
 */
@NullMarked
package io.rdmaasync.internal.rpc;

import org.jspecify.annotations.NullMarked;
