package io.rdmaasync.tools.bandwidth;

import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.peer.Peer;

/**
 * What was transferred in one direction between this end and one peer.
 *
 * @param peer the peer's address
 * @param direction which way the data went
 * @param totals the counts, from the end whose workers started the operations
 */
record DirectionTotals(String peer, String direction, PassTotals totals) {
  static String address(Peer peer) {
    return peer.connection().peerAddress().map(TextFormat::address).orElse(peer.name());
  }
}
