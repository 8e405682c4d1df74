/**
 * Makes connections and watches them.
 *
 * <p>A handshake is blocking code on a virtual thread of its own, within an {@link
 * io.rdmaasync.internal.connect.Attempt} that holds its deadline and undoes it on failure. Netty's
 * loop only moves frames and heartbeats. Each protocol is a {@link
 * io.rdmaasync.internal.connect.Transport}; what all acceptors share is in {@link
 * io.rdmaasync.internal.connect.AcceptorCore}.
 */
package io.rdmaasync.internal.connect;
