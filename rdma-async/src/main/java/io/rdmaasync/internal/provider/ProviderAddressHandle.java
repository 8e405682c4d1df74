package io.rdmaasync.internal.provider;

/**
 * An address handle: the route to one remote port, which each datagram names as its destination.
 */
public interface ProviderAddressHandle {
  void close();
}
