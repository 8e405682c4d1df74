package io.rdmaasync.netty;

import org.junit.jupiter.api.Tag;

@Tag("lab")
@Tag("siw")
class VerbsDeliveryTest extends RdmaDeliveryTest {
  @Override
  Loops openLoops() {
    return Loops.nio("verbs");
  }
}
