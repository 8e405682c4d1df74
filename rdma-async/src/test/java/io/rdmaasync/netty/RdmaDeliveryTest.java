package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.rdmaasync.conformance.Await;
import org.junit.jupiter.api.Test;

class RdmaDeliveryTest extends DeliveryCases {
  @Override
  Loops openLoops() {
    return Loops.nio("tcp");
  }

  @Override
  int moreThanFits() {
    return 600_000;
  }

  @Test
  void theDevicesCloseWaitsForAChannelThatItsLoopClosed() {
    Peer server = connectToIdleServer(clients());
    flush(data);
    await(loops.clientGroup.shutdownGracefully(0, 10, SECONDS));

    var closing = Await.inBackground(loops.fabric.client()::close);

    Await.staysPending(closing);
    assertReadsToCleanEnd(server, data);
    await(closing);
  }
}
