/**
 * Makes connections, and notices when their peers have gone.
 *
 * <p>Two queue pairs must exchange addresses before they can talk. Each protocol for that is a
 * {@link io.rdmaasync.internal.connect.Transport}: the library's own {@code Handshake} over TCP,
 * rdmapp's exchange, or the kernel's rdma_cm. An {@link io.rdmaasync.internal.connect.Attempt}
 * holds the deadline of one such exchange, and undoes it on failure. What the acceptors of all
 * protocols share is in {@link io.rdmaasync.internal.connect.AcceptorCore}.
 *
 * <p><b>Threads.</b> Any thread may call the public classes. Each attempt is blocking code on a
 * virtual thread of its own, or on a platform thread if no carrier is free. The user's hooks run
 * there. One Netty event loop, the {@code SharedLoop}, accepts sockets and moves frames and
 * heartbeats. It runs none of the user's code.
 *
 * <p><b>Locks.</b> The loop and the timer share state with handshakes' virtual threads, so each
 * class guards its fields with a {@code SpinLock}. An attempt's failure actions and the user's
 * hooks run with none held. Only platform threads take the lock around a TLS engine's tasks, and
 * the loop only tries it.
 *
 * <p><b>Errors.</b> Whatever is thrown in a handshake fails its attempt, and whatever is thrown in
 * the work on a socket ends that socket's connection.
 */
package io.rdmaasync.internal.connect;
