/**
 * Registered memory and buffer pools, and the holds that keep them allocated while the device may
 * reach them.
 *
 * <p>Any thread may call these classes. A pool's lock comes before the monitor of a hold's count.
 */
package io.rdmaasync.internal.memory;
