/**
 * Netty channels over RDMA. Name {@link io.rdmaasync.netty.RdmaServerSocketChannel} and {@link
 * io.rdmaasync.netty.RdmaSocketChannel} where a bootstrap named the NIO or epoll channels, and keep
 * the event loops and the pipeline.
 *
 * <p>As in all of Netty, any thread may call a channel, and the work is done on its event loop. The
 * thread that polls only marks a channel as ready, and the loop then reads and writes the channel's
 * byte stream. An error in that work reaches the channel's pipeline, and closes only that channel.
 * What was flushed before a close is delivered without the loop.
 */
package io.rdmaasync.netty;
