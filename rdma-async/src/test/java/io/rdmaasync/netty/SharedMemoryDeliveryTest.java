package io.rdmaasync.netty;

class SharedMemoryDeliveryTest extends RdmaDeliveryTest {
  @Override
  Loops openLoops() {
    return Loops.nio("shared-memory");
  }
}
