/**
 * The software device: an RDMA device in pure Java. docs/without-hardware.md gives its semantics
 * and limits, and docs/wire-formats.md its wire format.
 *
 * <p>To follow a send, start at {@code ReliablePair}. {@code LinkSetup} gives it an {@code
 * InProcessLink} or a {@code FramedLink}, which takes requests from a {@code SoftWorkQueue}. The
 * peer's {@code Responder} carries them out, and both ends report to a {@code SoftCq}. A
 * <em>poster</em> is a thread that posts a request, and a <em>link</em> is what moves the bytes of
 * two connected queue pairs.
 *
 * <p>A {@code FramedLink} sends its frames on a {@code Wire}: a socket, or a {@code RingWire} in
 * shared memory. For that, start at {@code RingSetup}, and then read {@code Ring} and {@code
 * Doorbell}.
 *
 * <p><b>Threads.</b> Callers keep the rules of the {@code provider} package. A poster appends to a
 * work queue without a lock, and may carry out a short request itself. The thread that polls serves
 * the sockets ({@code SocketDriver}). The device's own threads make long copies ({@code Copiers}),
 * and the library's {@code SharedLoop} listens, dials and closes. The files of shared memory are
 * made, grown and unmapped on the library's background threads.
 *
 * <p><b>Locks.</b> Each is a {@code SpinLock}, so neither a poster nor a thread that polls ever
 * blocks. They are taken in this order:
 *
 * <ol>
 *   <li>a {@code SocketDriver}'s;
 *   <li>a link's, which guards the consumer's side of its work queues, or else the one of {@code
 *       LinkSetup};
 *   <li>a queue pair's, which guards those queues while it has no link, or else the one of {@code
 *       LinkListeners};
 *   <li>that of a shared receive queue, completion queue, completion channel, domain or buffer
 *       pool.
 * </ol>
 *
 * <p><b>Errors.</b> Whatever a link's work throws stops that link at once, and {@code
 * SoftPair.breakFor} ends its queue pair with the cause. No step is tried again, and a poll does
 * not throw for it.
 *
 * <p>Registered memory is touched only while its {@code SoftRegion} is pinned.
 */
package io.rdmaasync.internal.soft;
