/**
 * The message channel: a stream of length-prefixed messages, cut into frames that each fill one
 * posted receive. docs/message-channel.md gives the format. The public classes here are the frames,
 * greetings and credits, on which the byte stream is built too.
 *
 * <p>A channel's one lock is its {@code ChannelState}. Futures are finished outside it, because
 * their stages are the user's code. The polling lock comes before it: whichever thread polls, the
 * poller or one that waits, reads the frames and posts the next.
 */
package io.rdmaasync.internal.channel;
