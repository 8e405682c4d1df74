package io.rdmaasync.tools;

import org.junit.jupiter.api.Tag;

@Tag("siw")
class CallCommandsSiwTest extends CallCommandsCases {
  CallCommandsSiwTest() {
    super("siw0");
  }
}
