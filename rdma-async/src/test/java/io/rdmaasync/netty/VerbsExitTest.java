package io.rdmaasync.netty;

import org.junit.jupiter.api.Tag;

@Tag("lab")
@Tag("siw")
class VerbsExitTest extends ExitTest {
  @Override
  String fabricName() {
    return "verbs";
  }
}
