/**
 * Registered memory and buffer pools, and the holds that keep them allocated while the device may
 * reach them.
 *
 * <p>A device reads and writes registered memory by itself, at any time until an operation has
 * completed. So each operation takes a {@code Hold} when it is called, its completion releases
 * that, and closed memory is freed only when no hold is left.
 *
 * <p>{@code Pool} is the pool that users make. {@code SlabPool} is the library's own, for streams
 * and message channels.
 *
 * <p>Any thread may call these classes. A pool's lock comes before that of a hold's count. Both are
 * spin locks, since pollers take them.
 */
package io.rdmaasync.internal.memory;
