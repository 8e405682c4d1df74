package io.rdmaasync.internal.provider;

/**
 * What both ends agreed on for a connection. A PSN is the sequence number of an end's first packet.
 * The MTU is in bytes, and the read depth is how many reads and atomics may be in flight.
 */
public record Route(Address peer, int localPsn, int peerPsn, int mtu, int readDepth) {}
