package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.internal.verbs.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.RdmaException.Kind;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class RdmaCmRefusalTest {
  private static final ConnectionOptions CM =
      ConnectionOptions.defaults().withProtocol(Protocol.RDMA_CM);
  private static final InetSocketAddress LOOPBACK =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  @Test
  void theSoftwareDeviceHasNoRdmaCm() {
    try (var device = Device.software()) {
      assertRefused(Kind.UNSUPPORTED, () -> Acceptor.bind(device, LOOPBACK, CM))
          .contains("soft", "RDMA_CM");
      assertThat(failure(Connector.to(device, LOOPBACK, CM).connect(), Kind.UNSUPPORTED))
          .hasMessageContaining("RDMA_CM");
    }
  }

  @Test
  void optionsThatNeedTheNativeHandshakeAreNamed() {
    try (var device = Device.software()) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> Connector.to(device, LOOPBACK, CM.withUserData(new byte[256])))
          .withMessageContaining("userData of 256 bytes");
      assertThatIllegalArgumentException()
          .isThrownBy(
              () -> Connector.to(device, LOOPBACK, CM.withLivenessTimeout(Duration.ofSeconds(1))))
          .withMessageContaining("livenessTimeout");
    }
  }
}
