/**
 * The byte stream, on the message channel's frames and credits. docs/streams.md gives the format.
 *
 * <p>{@code NonBlockingStream} serves both the blocking {@code ByteStream} and the Netty channels.
 * {@code StreamWriter} copies writes into send buffers, {@code StreamReader} copies out of receive
 * buffers, and {@code Readiness} wakes whoever waits for either.
 *
 * <p><b>Threads.</b> One thread at a time reads, and one at a time writes; {@code StreamHandle}
 * makes its callers take turns. Any thread may close. A stream has no thread of its own: whichever
 * thread polls the device takes in the frames, and posts those that waited.
 *
 * <p><b>Locks.</b> A stream's one lock is its {@code StreamState}. The order is the handle's read
 * or write lock, then the polling lock, then this lock, then a work queue's. Bytes are copied, and
 * listeners are called, outside it.
 */
package io.rdmaasync.internal.stream;
