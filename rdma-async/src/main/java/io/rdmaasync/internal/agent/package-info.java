/**
 * The Java agent, which puts an unchanged Netty program on RDMA. Start with {@link
 * io.rdmaasync.internal.agent.Agent}.
 *
 * <p>The program keeps the channels that it made. {@code ChannelHooks} gives Netty's classes two
 * fields, and has their methods look at them first. While both are null, a channel is Netty's own.
 * The classes whose names begin with {@code Agent} in {@code io.rdmaasync.netty} set them.
 *
 * <p>The JVM loads this package with the system class loader, which may not see the program's
 * Netty. So only {@code NettyLogProvider} names a Netty type, and {@code LibraryLoader} loads the
 * rest of the library beside that Netty.
 *
 * <p>Any thread that loads a class or registers a channel calls it. It holds no lock of its own.
 */
package io.rdmaasync.internal.agent;
