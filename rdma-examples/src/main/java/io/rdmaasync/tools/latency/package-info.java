/**
 * {@code send_lat}, {@code write_lat}, {@code read_lat} and {@code atomic_lat}. Each has a {@code
 * LatencyLoop} that makes one round trip at a time, and a {@code Sampler} records the times.
 *
 * <p>A loop runs on one virtual thread, or on a platform thread if it spins. With {@code
 * --callbacks} it runs on the thread that completes its futures, normally the poller. The session's
 * thread only shows progress and ends a pass. There are no locks.
 */
@NullMarked
package io.rdmaasync.tools.latency;

import org.jspecify.annotations.NullMarked;
