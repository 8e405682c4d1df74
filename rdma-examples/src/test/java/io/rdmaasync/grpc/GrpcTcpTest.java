package io.rdmaasync.grpc;

import io.rdmaasync.DeviceOptions;

/** gRPC on the software device over TCP. */
class GrpcTcpTest extends GrpcCases {
  GrpcTcpTest() {
    super("soft");
  }

  @Override
  DeviceOptions deviceOptions() {
    return super.deviceOptions().withSharedMemoryPath(false);
  }
}
