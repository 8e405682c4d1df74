package io.rdmaasync.netty;

import org.junit.jupiter.api.Tag;

@Tag("lab")
@Tag("siw")
class VerbsPausedPeerTest extends PausedPeerCases {
  @Override
  String fabricName() {
    return "verbs";
  }
}
