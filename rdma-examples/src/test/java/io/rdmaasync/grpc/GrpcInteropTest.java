package io.rdmaasync.grpc;

import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.InsecureChannelCredentials;
import io.grpc.InsecureServerCredentials;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.testing.integration.AbstractInteropTest;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Result;

/**
 * The tests that gRPC runs on each of its own transports, on the software device in shared memory
 * and over TCP.
 *
 * <p>They are named one by one, so that a new version cannot bring in one that calls another host.
 * The only one left out is {@code censusContextsPropagated}, which tests gRPC's metrics module.
 */
@ExtendWith(BufferLeaks.class)
@ParameterizedClass(name = "shared memory: {0}")
@ValueSource(booleans = {true, false})
class GrpcInteropTest {
  private static Device device;
  private static Transport transport;

  @Parameter boolean sharedMemory;

  @BeforeParameterizedClassInvocation
  static void open(boolean sharedMemory) {
    device =
        Device.open(
            DeviceOptions.defaults()
                .withName("soft")
                .withInProcessPath(false)
                .withSharedMemoryPath(sharedMemory));
    transport = Transport.rdma(device, device);
  }

  @AfterParameterizedClassInvocation
  static void close() {
    transport.close();
    device.close();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "emptyUnary",
        "emptyUnaryWithRetriableStream",
        "largeUnary",
        "serverCompressedUnary",
        "serverStreaming",
        "clientStreaming",
        "pingPong",
        "emptyStream",
        "cancelAfterBegin",
        "cancelAfterFirstResponse",
        "fullDuplexCallShouldSucceed",
        "halfDuplexCallShouldSucceed",
        "serverStreamingShouldBeFlowControlled",
        "veryLargeRequest",
        "veryLargeResponse",
        "exchangeMetadataUnaryCall",
        "exchangeMetadataStreamingCall",
        "sendsTimeoutHeader",
        "deadlineNotExceeded",
        "deadlineExceeded",
        "deadlineExceededServerStreaming",
        "deadlineInPast",
        "maxInboundSize_exact",
        "maxInboundSize_tooBig",
        "maxOutboundSize_exact",
        "maxOutboundSize_tooBig",
        "gracefulShutdown",
        "customMetadata",
        "statusCodeAndMessage",
        "specialStatusMessage",
        "unimplementedMethod",
        "unimplementedService",
        "timeoutOnSleepingServer",
        "getServerAddressAndLocalAddressFromClient",
      })
  void passes(String name) throws Throwable {
    Result result = new JUnitCore().run(Request.method(Suite.class, name));
    if (!result.wasSuccessful()) {
      throw result.getFailures().getFirst().getException();
    }
    assertThat(result.getRunCount()).isOne();
    assertThat(result.getAssumptionFailureCount()).as("tests that skipped themselves").isZero();
  }

  /** The suite is written for JUnit 4, which makes one of these for each test. */
  public static final class Suite extends AbstractInteropTest {
    private final InetAddress loopback = InetAddress.getLoopbackAddress();

    @Override
    protected ServerBuilder<?> getServerBuilder() {
      return transport
          .grpcServer(new InetSocketAddress(loopback, 0), InsecureServerCredentials.create())
          .maxInboundMessageSize(MAX_MESSAGE_SIZE);
    }

    @Override
    protected ManagedChannelBuilder<?> createChannelBuilder() {
      return transport
          .grpcClient(new InetSocketAddress(loopback, port()), InsecureChannelCredentials.create())
          .maxInboundMessageSize(MAX_MESSAGE_SIZE);
    }

    @Override
    protected boolean metricsExpected() {
      return false;
    }

    @Override
    protected int operationTimeoutMillis() {
      return 30_000;
    }

    /** The suite tells its server's address only to its own package. */
    private int port() {
      try {
        var server = AbstractInteropTest.class.getDeclaredField("server");
        server.setAccessible(true);
        return ((Server) server.get(this)).getPort();
      } catch (ReflectiveOperationException e) {
        throw new LinkageError("this version of the suite keeps its server elsewhere", e);
      }
    }
  }
}
