/**
 * The software device: the provider in pure Java. docs/software-device.md gives its semantics, wire
 * format and limits.
 *
 * <p>Posters only append to a {@code SoftWorkQueue}, without a lock. A connected queue pair has a
 * {@code SoftLink}, which consumes its queues under the link's lock; without one, the queue pair's
 * own monitor guards them. Locks are taken in the order link, queue pair, shared receive queue,
 * completion queue. Registered memory is touched only while its region is pinned.
 */
package io.rdmaasync.internal.soft;
