package io.rdmaasync.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Device;
import io.rdmaasync.ProtectionDomain;
import java.net.InetSocketAddress;
import java.util.function.Supplier;

/** A server that starts again finds its port free as soon as whatever it closed has returned. */
class RestartTest {
  @ConformanceTest
  void closingTheDeviceFreesItsAcceptorsPort(Fabric fabric) {
    assertRebinds(fabric, () -> Device.open(fabric.deviceOptions()), ConnectionOptions.defaults());
  }

  @ConformanceTest
  void closingTheDomainFreesItsAcceptorsPort(Fabric fabric) {
    var protocol = fabric.isSoftware() ? Protocol.RDMAPP : Protocol.RDMA_CM;
    assertRebinds(
        fabric, fabric.server()::createDomain, ConnectionOptions.defaults().withProtocol(protocol));
  }

  private static void assertRebinds(
      Fabric fabric, Supplier<ProtectionDomain> open, ConnectionOptions options) {
    var address = new InetSocketAddress(fabric.address(), 0);
    for (int i = fabric.scale(300, 8); i > 0; i--) {
      try (ProtectionDomain domain = open.get()) {
        var bound = Acceptor.bind(domain, address, options).localAddress();
        assertThat(address.getPort()).isIn(0, bound.getPort());
        address = bound;
      }
    }
  }
}
