package io.rdmaasync.internal.rpc;

import io.rdmaasync.Counters;
import io.rdmaasync.conformance.Fabric;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;

/** The base of tests whose subject is the same on every device. They use the one over TCP. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class OnSoftware {
  static final byte[] EMPTY = {};
  static final byte[] ONE = {1};

  final Fabric fabric = Fabric.named("tcp");

  @AfterEach
  void closeAll() {
    fabric.close();
  }

  /** Returns the sums of the counters of the server's connections. */
  Counters atServer() {
    return fabric.server().status().totals();
  }

  /** Returns the sums of the counters of the clients' connections. */
  Counters atClients() {
    return fabric.client().status().totals();
  }
}
