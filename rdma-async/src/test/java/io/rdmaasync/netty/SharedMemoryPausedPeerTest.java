package io.rdmaasync.netty;

class SharedMemoryPausedPeerTest extends PausedPeerCases {
  @Override
  String fabricName() {
    return "shared-memory";
  }
}
