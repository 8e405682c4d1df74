package io.rdmaasync.netty;

class SharedMemoryExitTest extends ExitTest {
  @Override
  String fabricName() {
    return "shared-memory";
  }
}
