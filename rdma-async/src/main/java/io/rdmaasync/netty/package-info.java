/**
 * Netty channels over RDMA. Name {@link io.rdmaasync.netty.RdmaServerSocketChannel} and {@link
 * io.rdmaasync.netty.RdmaSocketChannel} where a bootstrap named the NIO or epoll channels, and keep
 * the event loops and the pipeline.
 */
package io.rdmaasync.netty;
