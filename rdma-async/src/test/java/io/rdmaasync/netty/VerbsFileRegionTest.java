package io.rdmaasync.netty;

import org.junit.jupiter.api.Tag;

@Tag("lab")
@Tag("siw")
class VerbsFileRegionTest extends FileRegionTest {
  @Override
  Loops openLoops() {
    return Loops.nio("verbs");
  }
}
