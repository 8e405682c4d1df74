package io.rdmaasync.tools.bandwidth;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.measure.LoopLimit;
import io.rdmaasync.tools.testing.Running;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Without retries, the software device fails an early send as iWARP does. */
class CreditFlowControlTest {
  private final Device device = Device.software();
  private final List<QueuePair> data =
      connect(
          ConnectionOptions.defaults()
              .withQueuePair(QueuePairOptions.defaults().withRnrRetryCount(0).withReceiveDepth(4)));
  private final List<QueuePair> credits =
      connect(ConnectionOptions.defaults().withMessageChannel());
  private final FlowControl sender = new CreditFlowControl(data.get(0), credits.get(0).channel());
  private final FlowControl receiver = new CreditFlowControl(data.get(1), credits.get(1).channel());

  @AfterEach
  void close() {
    device.close();
  }

  @Test
  void noSendArrivesBeforeItsReceive() throws Exception {
    var buffer = device.allocate(64);
    var senders = new WorkerGroup(20, 3, _ -> _ -> sender.send(buffer));
    var receivers = new WorkerGroup(20, 2, _ -> _ -> receiver.recv(buffer));
    var sent = senders.start(new LoopLimit(100, LoopLimit.NO_TIME_LIMIT));
    var received = receivers.start(new LoopLimit(100, LoopLimit.NO_TIME_LIMIT));

    sent.get(60, SECONDS);
    received.get(60, SECONDS);
    assertThat(receivers.finished()).isEqualTo(2000);
  }

  @Test
  void aSenderWithoutCreditFailsWhenThePeerGoes() {
    var waiting = Tasks.start("sender", () -> sender.send(LocalMemory.empty()).join());
    credits.get(1).close();
    assertThatThrownBy(() -> waiting.get(60, SECONDS)).hasCauseInstanceOf(RdmaException.class);
  }

  private List<QueuePair> connect(ConnectionOptions options) {
    try (var acceptor = Acceptor.bind(device, new InetSocketAddress(Running.HOST, 0), options)) {
      var calling = Connector.to(device, acceptor.localAddress(), options).connect().join();
      return List.of(calling, acceptor.accept().join());
    }
  }
}
