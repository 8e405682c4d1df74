/**
 * {@code send_bw}, {@code write_bw}, {@code read_bw} and {@code atomic_bw}. Start reading at {@code
 * Worker}, the measured loop. {@code OwnBandwidth} connects the queue pairs, and runs the workers
 * in one {@code BandwidthPass} after another.
 *
 * <p>Each worker is a virtual thread, or on a socket of {@code TcpBandwidth} a platform thread. The
 * session's thread samples their counts, shows progress, and ends a pass.
 *
 * <p>The order of locks is the lock of a {@code TwoSidedSteps}, then the library's. No lock is
 * taken under the monitor of a {@code WorkerGroup} or of {@code ReceivedIds}.
 */
@NullMarked
package io.rdmaasync.tools.bandwidth;

import org.jspecify.annotations.NullMarked;
