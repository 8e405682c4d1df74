/**
 * What an operator sees: a connection's name, counters and log lines, a device's status, and both
 * through JFR and JMX. It only reads counts that the queues keep anyway, so it costs an operation
 * nothing.
 */
@NullMarked
package io.rdmaasync.internal.monitor;

import org.jspecify.annotations.NullMarked;
