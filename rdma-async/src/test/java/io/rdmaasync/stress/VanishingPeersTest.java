package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.MemoryRegion;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.ConformanceTest;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.internal.verbs.StandIn;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A server that stays open, and never calls close() on a queue pair whose peer has gone. */
class VanishingPeersTest {
  private static final int WAVES = 10;

  /**
   * Less than any one of a connection's queues, buffers or sockets would leave a thousand times.
   */
  private static final long SLACK_BYTES = 400_000;

  /** Without heartbeats a connection ends only when the test says, however slow the machine. */
  private static final ConnectionOptions OPTIONS =
      ConnectionOptions.defaults().withoutLivenessTimeout();

  @ConformanceTest
  void connectionsThatVanishLeaveNothing(Fabric fabric) throws IOException {
    assumeFalse(
        fabric.isCard() && fabric.client().info().isIwarp(),
        "an iWARP card's connections cannot pass through the relay");
    vanish(
        fabric.deviceOptions(), fabric.address(), fabric.scale(1000, 100), fabric::nativeObjects);
  }

  @Nested
  @Tag("standin")
  class OnTheStandIn {
    @RegisterExtension final StandIn standIn = new StandIn();

    @Test
    void connectionsThatVanishLeaveNothing() throws IOException {
      var loopback = InetAddress.getLoopbackAddress();
      vanish(DeviceOptions.defaults(), loopback, 1000, () -> standIn.get("live_objects"));
    }
  }

  private static void vanish(
      DeviceOptions options, InetAddress address, int connections, LongSupplier nativeObjects)
      throws IOException {
    try (var server = Device.open(options);
        var acceptor = Acceptor.bind(server, new InetSocketAddress(address, 0), OPTIONS);
        var relay = new Relay(acceptor.localAddress())) {
      // A device keeps the completion queues of its busiest moment, and a wave may overlap the
      // last.
      wave(options, server, acceptor, relay, 2 * connections / WAVES);
      var baseline = Footprint.settled(nativeObjects);
      for (int i = 0; i < WAVES; i++) {
        wave(options, server, acceptor, relay, connections / WAVES);
      }
      baseline.awaitReturn(nativeObjects, SLACK_BYTES);
      assertThat(server.poller().counters().sendsInFlight()).isZero();
      assertThat(server.poller().counters().receivesInFlight()).isZero();
    }
  }

  private static void wave(
      DeviceOptions options, Device server, Acceptor acceptor, Relay relay, int count) {
    var queuePairs = new ArrayList<QueuePair>();
    var pending = new ArrayList<CompletableFuture<?>>();
    MemoryRegion buffer = server.allocate(64);
    boolean sendsWait = server.info().supports(Feature.COMPLETION_MEANS_DELIVERY);
    try (var client = Device.open(options)) {
      var connector = Connector.to(client, relay.address(), OPTIONS);
      queuePairs.addAll(awaitAll(Stream.generate(connector::connect).limit(count).toList()));
      for (int i = 0; i < count; i++) {
        QueuePair accepted = await(acceptor.accept());
        pending.add(accepted.recv(buffer));
        if (sendsWait && i % 10 == 0) {
          pending.add(accepted.send(buffer)); // finds no receive
        }
        queuePairs.add(accepted);
      }
      relay.lines().forEach(Relay.Line::reset);
      pending.forEach(future -> failure(future, Kind.PEER_LOST));
      queuePairs.forEach(queuePair -> await(queuePair.closed()));
    }
    buffer.close();
    await(buffer.closed());
    assertThat(buffer.segment().scope().isAlive()).isFalse();
    until("the relay is empty", () -> relay.lines().isEmpty());
  }
}
