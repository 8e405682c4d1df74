package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.ProviderQueuePair;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;

/**
 * Two devices. The test's thread polls one at a time, so the other's standby thread has to work.
 */
@Timeout(30)
abstract class TwoNodes {
  Node left;
  Node right;
  ProviderQueuePair a;
  ProviderQueuePair b;

  void open(Node.Way way) {
    left = new Node(way);
    right = new Node(way);
  }

  void connect(Node.Way way) {
    open(way);
    a = left.pair();
    b = right.pair();
    Node.connect(way, a, b);
  }

  @AfterEach
  void closeNodes() {
    left.close();
    right.close();
  }
}
