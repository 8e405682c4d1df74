package io.rdmaasync.internal.monitor;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Access;
import io.rdmaasync.ChannelOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Counters;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.PoolOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Fabric.Pair;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class CountersTest {
  private static final QueuePairOptions BARE = QueuePairOptions.defaults();
  private static final QueuePairOptions CHANNEL =
      BARE.withMessageChannel(ChannelOptions.defaults().withBufferBytes(4096));

  @AutoClose private final Fabric fabric = Fabric.named("in-process");

  @Test
  void aSendWithoutAReceiveIsAStallAndAWaitingReceiveIsNot() {
    Pair pair = fabric.connect();
    QueuePair client = pair.client();
    var _ = client.recv(LocalMemory.empty());
    var _ = client.recv(LocalMemory.empty());
    Counters before = client.counters();
    assertThat(client.counters()).isEqualTo(before).returns(Duration.ZERO, Counters::stalledFor);

    var send = client.send(fabric.own(fabric.client().allocate(8)));

    until("it has stalled", () -> client.counters().stalledFor().toMillis() >= 20);
    assertThat(client.counters().toString()).contains("sendsInFlight=1, receivesInFlight=2");
    assertThat(fabric.client().poller().counters().sendsInFlight()).isOne();
    assertThat(send).hasToString("send of 8 bytes on " + client + " [pending]");

    await(pair.server().recv(fabric.own(fabric.server().allocate(8))));
    await(send);
    until("the stall is over", () -> client.counters().stalledFor().isZero());
    assertThat(send.toString()).endsWith(" [done]");
  }

  @Test
  void theFirstLookShowsHowLongAStallHasLasted() throws InterruptedException {
    // Each try has a new connection, so that no earlier look has started its clock.
    for (long wait = 1100; ; wait *= 2) {
      QueuePair client = fabric.connect().client();
      var _ = client.send(LocalMemory.empty());
      Thread.sleep(wait);
      if (client.counters().stalledFor().isPositive()) {
        return;
      }
      assertThat(wait).as("the wait after which it still showed none").isLessThan(15_000);
    }
  }

  @Test
  void otherTrafficDoesNotHideAChannelsStallFromTheTimeOut() {
    Pair pair = fabric.connect(CHANNEL.withStallTimeout(Duration.ofMillis(300)), CHANNEL);
    QueuePair client = pair.client();
    var source = fabric.own(fabric.client().allocate(8));
    var target = fabric.own(fabric.server().allocate(8, Access.REMOTE_WRITE)).remote();
    CompletableFuture<Void> last = null;
    for (int i = 0; i < 100; i++) {
      last = client.channel().send(new byte[1000]);
    }

    var stuck = last;
    until(
        "the time-out passes",
        () -> {
          var _ = client.write(source, target);
          var _ = pair.server().channel().send(new byte[1000]);
          var _ = client.channel().recv();
          return stuck.isDone();
        });

    assertThat(failure(stuck, Kind.TIMEOUT))
        .hasMessageContainingAll("stall time-out of 300 ms", "has stopped reading")
        .hasMessageEndingWith(" [" + client + "]");
  }

  @Test
  void totalsKeepWhatEndedConnectionsDid() {
    Pair lost = fabric.connect();
    var failing = lost.client().recv(LocalMemory.empty());
    lost.server().close();
    failure(failing, Kind.PEER_LOST);
    await(lost.client().closed());
    Pair pair = fabric.connect();
    var target = fabric.own(fabric.server().allocate(100, Access.REMOTE_WRITE));
    await(pair.client().write(fabric.own(fabric.client().allocate(100)), target.remote()));
    var _ = pair.client().recv(LocalMemory.empty());
    fabric.own(fabric.client().createQueuePair());
    assertThat(fabric.client().status().connections()).hasSize(1);

    fabric.client().close();

    var status = fabric.client().status();
    assertThat(status.connections()).isEmpty();
    assertThat(status.registeredBytes()).isZero();
    assertThat(status.totals().toString())
        .startsWith("operations=1, bytes=100, errors=1, sendsInFlight=0, receivesInFlight=0");
  }

  @Test
  void aQueuePairConnectedByHandNamesItsPeersNumber() {
    QueuePair one = fabric.own(fabric.client().createQueuePair());
    QueuePair other = fabric.own(fabric.server().createQueuePair());
    String number = "0x%06x".formatted(other.endpoint().queuePairNumber());
    assertThat(other).hasToString("queue pair " + number + " of soft");

    await(one.connect(other.endpoint()));

    assertThat(one.toString()).contains(" of soft to ", "QPN " + number);
    assertThat(fabric.client().status().connections().getFirst().peerAddress()).isEmpty();
  }

  @Test
  void futuresThatWaitForAPeerOrForMemorySayWhatFor() {
    Device device = fabric.client();
    var anyPort = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0);
    var acceptor = fabric.own(Acceptor.bind(device, anyPort));
    String address = "127.0.0.1:" + acceptor.localAddress().getPort();
    var accept = acceptor.accept();
    assertThat(accept).hasToString("accept on " + address + " [pending]");

    var connect = Connector.to(device, acceptor.localAddress()).connect();
    fabric.own(await(connect));
    fabric.own(await(accept));
    assertThat(connect).hasToString("connect to " + address + " [done]");

    var pool = fabric.own(device.createPool(PoolOptions.defaults().withBudgetBytes(65536)));
    fabric.own(await(pool.acquire(65536)));
    var acquire = pool.acquire(100);
    acquire.cancel(false);
    assertThat(acquire).hasToString("acquire of 100 bytes from a " + pool + " [cancelled]");
  }

  @Test
  void aLabelStaysOneShortLineOfText() {
    assertThat(BARE.withLabel("caf\u00e9 \"x\"\r\n\u001b[2J\u202e\u2028").label())
        .contains("caf\u00e9 ?x????[2J??");
    assertThat(BARE.withLabel("\ud83d\ude00".repeat(500)).label())
        .contains("\ud83d\ude00".repeat(100));
  }
}
