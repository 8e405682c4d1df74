/**
 * {@code rperf}, which measures the round trip of the network alone. {@code Probe} explains the
 * method, and {@code ConfigFile} reads the configuration of RPerf, the program that it follows.
 *
 * <p>The probe runs on the command's thread, and each background stream on a platform thread. The
 * agent accepts on a virtual thread, and posts its receives from callbacks on the poller. There are
 * no locks.
 */
@NullMarked
package io.rdmaasync.tools.rperf;

import org.jspecify.annotations.NullMarked;
