/**
 * {@code devices} and {@code doctor}, which describe a host and say what keeps RDMA from working on
 * it. They change nothing.
 *
 * <p>Everything runs on the command's thread. There are no locks.
 */
@NullMarked
package io.rdmaasync.tools.diagnosis;

import org.jspecify.annotations.NullMarked;
