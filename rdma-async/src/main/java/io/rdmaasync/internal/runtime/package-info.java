/**
 * Threads, timers, futures and locks, on which the engine and the providers both stand. Any thread
 * may call these classes.
 *
 * <p>Two rules of the whole library rest on this package.
 *
 * <p><b>An error ends one connection.</b> Whatever is thrown in a connection's work breaks that
 * connection, with {@link io.rdmaasync.internal.runtime.Shortage#explain} as its cause. No step of
 * the data path is run twice; only teardown is retried. {@link
 * io.rdmaasync.internal.runtime.StackRoom} keeps a stack overflow from striking half way.
 *
 * <p><b>Whoever polls never queues behind a virtual thread</b>, which may have no carrier to run
 * on. So all that a poller or a Netty loop shares with other threads is guarded by a {@link
 * io.rdmaasync.internal.runtime.SpinLock}, and handing work to {@link
 * io.rdmaasync.internal.runtime.LibraryThreads} takes no lock at all.
 */
@NullMarked
package io.rdmaasync.internal.runtime;

import org.jspecify.annotations.NullMarked;
