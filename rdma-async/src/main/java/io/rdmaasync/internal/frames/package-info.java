/**
 * The message channel, and the frames that it shares with the byte stream. docs/message-channel.md
 * gives the format.
 *
 * <p>A <em>frame</em> is one RDMA send, which fills one posted receive. The public classes are the
 * shared part: {@code FrameLink} has the buffers, the greetings and the connection's end, {@code
 * FrameReader} keeps the receives posted, and {@code Credits} is the flow control. On top of those,
 * {@code Sender} cuts length-prefixed messages into frames and {@code Receiver} joins them again.
 *
 * <p><b>Threads.</b> Any thread may call a channel. It has no thread of its own: whichever thread
 * polls the device, the poller or one that waits, reads the frames and posts the next ones. Copies
 * of more than a few hundred KiB move to a virtual thread.
 *
 * <p><b>Locks.</b> A channel's one lock is its {@code FrameLink}. The order is the polling lock,
 * then this lock, then a work queue's. Futures are finished outside it, because their stages are
 * the user's code.
 */
package io.rdmaasync.internal.frames;
