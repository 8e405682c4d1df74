/**
 * Asynchronous RDMA, written like blocking code on virtual threads.
 *
 * <p>Open a {@link io.rdmaasync.Device}, connect a {@link io.rdmaasync.QueuePair} with an {@link
 * io.rdmaasync.Acceptor} and a {@link io.rdmaasync.Connector}, allocate a {@link
 * io.rdmaasync.MemoryRegion}, and {@code join()} the future that each operation returns.
 *
 * <p>Most programs need less. A {@link io.rdmaasync.CallClient} and a {@link
 * io.rdmaasync.CallServer} exchange requests and replies, a {@link io.rdmaasync.ByteStream} is like
 * a socket, and a {@link io.rdmaasync.MessageChannel} carries byte arrays. None of them needs
 * registered memory. For Netty, see {@link io.rdmaasync.netty}.
 *
 * <p>These hold throughout:
 *
 * <ul>
 *   <li>A method that returns a future throws only for a bad argument. Everything else fails the
 *       future with an {@link io.rdmaasync.RdmaException}. {@code join()} wraps that in a {@link
 *       java.util.concurrent.CompletionException}. Every future finishes.
 *   <li>Every object may be shared between threads, and closed at any time, from any thread, more
 *       than once. Closing an object closes what was made from it.
 *   <li>Only the library implements these interfaces. Later releases may add methods to them, and
 *       constants to the enums.
 * </ul>
 */
package io.rdmaasync;
