package io.rdmaasync.grpc;

import org.junit.jupiter.api.Tag;

@Tag("lab")
class GrpcLabTest extends GrpcCases {
  GrpcLabTest() {
    super("rxe0");
  }
}
