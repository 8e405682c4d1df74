/**
 * Message channels and byte streams, and the frames that carry both. docs/wire-formats.md gives the
 * formats.
 *
 * <p>A <em>frame</em> is one RDMA send, which fills one posted receive. {@code FrameLink} has the
 * greetings and the way to close, {@code FrameBuffers} the registered memory, {@code FrameReader}
 * keeps the receives posted, and {@code Credits} is the flow control, which also sizes them. For a
 * channel, {@code Sender} cuts length-prefixed messages into frames and {@code Receiver} joins them
 * again. For a stream, {@code StreamWriter} and {@code StreamReader} copy bytes, {@code Readiness}
 * wakes whoever waits, and {@code NonBlockingStream} serves both the blocking {@code ByteStream}
 * and the Netty channels.
 *
 * <p><b>Threads.</b> Neither has a thread of its own: whichever thread polls the device reads the
 * frames and posts the next ones. Any thread may call a channel, and its copies of more than a few
 * hundred KiB move to a virtual thread. A stream has one reader and one writer at a time.
 *
 * <p><b>Locks.</b> Each has one, its link's. The order is a stream handle's read or write lock, the
 * polling lock, this lock, the pool's or a work queue's. Futures are finished outside it, because
 * their stages are the user's code, and so are a stream's copies and its listener's calls.
 */
@NullMarked
package io.rdmaasync.internal.frames;

import org.jspecify.annotations.NullMarked;
