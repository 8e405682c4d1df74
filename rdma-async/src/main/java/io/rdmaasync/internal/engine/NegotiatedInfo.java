package io.rdmaasync.internal.engine;

import io.rdmaasync.ConnectionInfo;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.Endpoint;
import io.rdmaasync.QueuePairOptions;
import java.net.InetSocketAddress;
import java.util.Optional;

/** What the two ends of a connection have agreed on. */
@SuppressWarnings("ArrayRecordComponent") // never compared, and copied on the way out
record NegotiatedInfo(
    ConnectionInfo.Path path,
    Endpoint local,
    Optional<DeviceInfo.GidEntry> localGid,
    Endpoint remote,
    Optional<InetSocketAddress> peerAddress,
    byte[] peerUserData,
    int mtu,
    int readDepth,
    int inlineBytes,
    QueuePairOptions options)
    implements ConnectionInfo {
  /** Returns the same on this path, which a provider may settle after it has connected. */
  NegotiatedInfo on(ConnectionInfo.Path settled) {
    return settled == path
        ? this
        : new NegotiatedInfo(
            settled,
            local,
            localGid,
            remote,
            peerAddress,
            peerUserData,
            mtu,
            readDepth,
            inlineBytes,
            options);
  }

  NegotiatedInfo withoutReads() {
    return new NegotiatedInfo(
        path,
        local.withReadDepth(0),
        localGid,
        remote.withReadDepth(0),
        peerAddress,
        peerUserData,
        mtu,
        0,
        inlineBytes,
        options);
  }

  @Override
  public byte[] peerUserData() {
    return peerUserData.clone();
  }

  @Override
  public String toString() {
    return "%s from %s to %s; MTU %d, read depth %d, service level %d, traffic class %d, hop limit %d"
        .formatted(
            path,
            local,
            remote,
            mtu,
            readDepth,
            options.serviceLevel(),
            options.trafficClass(),
            options.hopLimit());
  }
}
