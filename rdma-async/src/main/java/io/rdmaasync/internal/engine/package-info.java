/**
 * Queue pairs, shared receive queues and their operations, and the handles of devices and domains:
 * the public interfaces, built in the same way for every device.
 *
 * <p>Start at {@code QueuePairHandle}, which checks a call and makes an operation of it. {@code
 * QueuePairCore} owns the two work queues, {@code Connection} sets a queue pair up, and {@code
 * Shutdown} ends it in order.
 *
 * <p>Any thread may call the handles. A connection's set-up lock and the monitor of its {@code
 * Shutdown} come before every lock of the packages below.
 */
package io.rdmaasync.internal.engine;
