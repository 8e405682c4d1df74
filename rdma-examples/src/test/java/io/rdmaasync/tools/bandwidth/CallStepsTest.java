package io.rdmaasync.tools.bandwidth;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.CallClient;
import io.rdmaasync.CallServer;
import io.rdmaasync.Device;
import io.rdmaasync.tools.measure.OperationKind;
import io.rdmaasync.tools.measure.Payload;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class CallStepsTest {
  private static final Workload LOAD =
      new Workload(OperationKind.CALL, 100, 1, 1, 1, false, true, Double.POSITIVE_INFINITY);

  @Test
  void verifyFindsAnEarlierCallsReplyAndAShortOne() throws Exception {
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    var payload = new Payload(1);
    try (var device = Device.software();
        var server = CallServer.bind(device, address, new CallSteps(LOAD, device.allocate(100)));
        var client = CallClient.to(device, server.localAddress())) {
      WorkerStep step = new CallSteps(LOAD, device.allocate(100)).caller(client, 0, payload);
      Object length = step.start(0).get(60, TimeUnit.SECONDS);
      assertThat(step.finish(0, length)).isTrue();
      assertThatThrownBy(() -> step.finish(1, length)).hasMessageContaining("byte 0");
      assertThatThrownBy(() -> step.finish(0, 99)).hasMessageContaining("99 bytes, not 100");
    }
  }
}
