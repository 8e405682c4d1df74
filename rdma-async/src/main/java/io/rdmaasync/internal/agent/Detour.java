package io.rdmaasync.internal.agent;

/**
 * Sees some calls to one of Netty's channels before Netty does. Each method has the name and the
 * arguments of the one that it hooks, and returns true if Netty's own code must not run. Netty's
 * types are passed as objects, since this interface's class loader may not see them.
 */
public interface Detour {
  /** How the names of the members that the agent adds to {@code AbstractChannel} begin. */
  String PREFIX = "rdma$";

  /** The field of {@code AbstractChannel} that holds a channel's detour. */
  String FIELD = PREFIX + "detour";

  /** The field of {@code AbstractChannel} that holds the RDMA channel that carries its bytes. */
  String CARRIER_FIELD = PREFIX + "carrier";

  /** Any thread may call it. */
  default boolean register(Object loop, Object promise) {
    return false;
  }

  default boolean deregister(Object promise) {
    return false;
  }

  default boolean connect(Object remote, Object local, Object promise) {
    return false;
  }

  default boolean beginRead() {
    return false;
  }

  /** Any thread may call it. */
  default boolean autoReadCleared() {
    return false;
  }

  /** Every transport calls this before it reads from its socket. Netty's code always runs. */
  default void recvBufAllocHandle() {}

  default boolean close(Object promise) {
    return false;
  }

  default boolean closeForcibly() {
    return false;
  }

  /** Runs before epoll reads the socket. */
  default boolean epollInReady() {
    return false;
  }
}
