package io.rdmaasync.tools;

import org.junit.jupiter.api.Tag;

@Tag("lab")
class CallCommandsLabTest extends CallCommandsCases {
  CallCommandsLabTest() {
    super("rxe0");
  }
}
