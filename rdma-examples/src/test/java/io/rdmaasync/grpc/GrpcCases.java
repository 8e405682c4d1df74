package io.rdmaasync.grpc;

import static io.rdmaasync.tools.testing.Running.HOST;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Deadline;
import io.grpc.InsecureChannelCredentials;
import io.grpc.InsecureServerCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.BlockingClientCall;
import io.grpc.stub.ClientCalls;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;

/** What gRPC must do on every device. The cases share one connection, so none may harm it. */
@ExtendWith(BufferLeaks.class)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
abstract class GrpcCases {
  final String deviceName;
  Transport transport;

  private final EchoService service = new EchoService();
  private Device device;
  private Server server;
  private ManagedChannel channel;

  GrpcCases(String deviceName) {
    this.deviceName = deviceName;
  }

  DeviceOptions deviceOptions() {
    return DeviceOptions.defaults().withName(deviceName).withInProcessPath(false);
  }

  @BeforeAll
  void connect() throws IOException {
    device = Device.open(deviceOptions());
    transport = Transport.rdma(device, device);
    server =
        transport
            .grpcServer(new InetSocketAddress(HOST, 0), InsecureServerCredentials.create())
            .addService(service)
            .build()
            .start();
    channel = plainClient(transport, server.getPort()).build();
  }

  @AfterAll
  void disconnect() throws InterruptedException {
    try (var _ = device;
        var _ = transport) {
      assertThat(channel.shutdown().awaitTermination(60, SECONDS)).isTrue();
      assertThat(server.shutdown().awaitTermination(60, SECONDS)).isTrue();
    }
  }

  @Test
  void unaryCallsAtOnceEachGetTheirOwnReply() throws Exception {
    List<byte[]> requests = messages(0, 1, 64, 16_384, 70_001, 1_100_000);
    var replies =
        requests.stream()
            .map(
                request ->
                    ClientCalls.futureUnaryCall(
                        channel.newCall(EchoService.ECHO, CallOptions.DEFAULT), request))
            .toList();
    for (int i = 0; i < requests.size(); i++) {
      assertSameBytes(replies.get(i).get(), requests.get(i));
    }
  }

  @Test
  void aStreamCarriesMessagesBothWaysInOrderAndEnds() throws Exception {
    List<byte[]> requests = messages(3, 40_000, 0, 200_000, 9);
    var call =
        ClientCalls.blockingBidiStreamingCall(channel, EchoService.ECHO_EACH, CallOptions.DEFAULT);
    for (byte[] request : requests) {
      assertThat(call.write(request)).isTrue();
    }
    call.halfClose();
    for (byte[] request : requests) {
      assertSameBytes(call.read(), request);
    }
    assertThat(call.read()).isNull();
  }

  @Test
  void aDeadlineEndsItsCallAlone() throws Exception {
    var soon = CallOptions.DEFAULT.withDeadline(Deadline.after(200, TimeUnit.MILLISECONDS));
    var unanswered = ClientCalls.blockingBidiStreamingCall(channel, EchoService.ECHO_EACH, soon);
    assertFails(unanswered::read, Status.Code.DEADLINE_EXCEEDED);
    assertEchoes(channel, 64);
  }

  @Test
  void aCancellationReachesAServerThatIsSendingAtFullSpeed() throws Exception {
    var call = startRepeating(channel);
    call.cancel("enough", null);
    assertFails(() -> readToTheEnd(call), Status.Code.CANCELLED);
    service.cancellations.acquire();
    assertEchoes(channel, 64);
  }

  static NettyChannelBuilder plainClient(Transport transport, int port) {
    return transport.grpcClient(
        new InetSocketAddress(HOST, port), InsecureChannelCredentials.create());
  }

  /** Returns a call that never ends by itself, once its first reply has come. */
  static BlockingClientCall<byte[], byte[]> startRepeating(Channel channel) throws Exception {
    byte[] request = messages(50_000).getFirst();
    var call =
        ClientCalls.blockingV2ServerStreamingCall(
            channel, EchoService.REPEAT, CallOptions.DEFAULT, request);
    assertSameBytes(call.read(), request);
    return call;
  }

  static void readToTheEnd(BlockingClientCall<byte[], byte[]> call) throws Exception {
    while (call.hasNext()) {
      call.read();
    }
  }

  static void assertEchoes(Channel channel, int bytes) {
    assertEchoes(channel, bytes, CallOptions.DEFAULT);
  }

  static void assertEchoes(Channel channel, int bytes, CallOptions options) {
    byte[] request = messages(bytes).getFirst();
    assertSameBytes(
        ClientCalls.blockingUnaryCall(channel, EchoService.ECHO, options, request), request);
  }

  static void assertFails(ThrowingCallable call, Status.Code... codes) {
    assertThatThrownBy(call)
        .satisfies(
            e -> assertThat(Status.fromThrowable(e).getCode()).as("%s", e).isIn(List.of(codes)));
  }

  /** AssertJ compares arrays a byte at a time, which takes seconds under emulation. */
  private static void assertSameBytes(byte[] actual, byte[] expected) {
    assertThat(Arrays.mismatch(actual, expected)).as("the first wrong byte").isEqualTo(-1);
  }

  private static List<byte[]> messages(int... sizes) {
    var random = new Random(1);
    List<byte[]> messages = Arrays.stream(sizes).mapToObj(byte[]::new).toList();
    messages.forEach(random::nextBytes);
    return messages;
  }
}
