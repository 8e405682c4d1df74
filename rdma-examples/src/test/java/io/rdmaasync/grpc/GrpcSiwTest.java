package io.rdmaasync.grpc;

import org.junit.jupiter.api.Tag;

@Tag("siw")
class GrpcSiwTest extends GrpcCases {
  GrpcSiwTest() {
    super("siw0");
  }
}
