/**
 * The message channel: a stream of length-prefixed messages, cut into frames that each fill one
 * posted receive. docs/message-channel.md gives the format.
 *
 * <p>A channel's one lock is its {@code ChannelState}. Futures are finished outside it, because
 * their stages are the user's code.
 */
package io.rdmaasync.internal.channel;
