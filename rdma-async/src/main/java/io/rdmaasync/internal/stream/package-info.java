/**
 * The byte stream, on the message channel's frames and credits. docs/streams.md gives the format.
 *
 * <p>{@code NonBlockingStream} serves both the blocking {@code ByteStream} and the Netty channels.
 * A stream has one lock, which comes after the polling lock. Bytes are copied, and listeners are
 * called, outside it.
 */
package io.rdmaasync.internal.stream;
