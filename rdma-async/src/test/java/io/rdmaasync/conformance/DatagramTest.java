package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.staysPending;
import static io.rdmaasync.conformance.Bytes.assertHolds;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static io.rdmaasync.conformance.Refusals.lacks;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.DatagramQueuePair;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.Endpoint;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.RdmaException.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

class DatagramTest {
  private static final int QKEY = 0x11111111;

  private DatagramQueuePair client;
  private DatagramQueuePair server;

  /** Opens both ends, or checks that the device refuses. */
  private boolean open(Fabric fabric) {
    if (lacks(fabric, Feature.DATAGRAMS, () -> fabric.client().createDatagramQueuePair(QKEY))) {
      return false;
    }
    client = fabric.client().createDatagramQueuePair(QKEY);
    server = fabric.server().createDatagramQueuePair(QKEY);
    return true;
  }

  @ConformanceTest
  void aDatagramArrivesWithoutItsHeaderAndCanBeAnswered(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var toServer = await(client.createAddressHandle(server.endpoint()));
    assertThat(toServer.peer()).isEqualTo(server.endpoint());
    for (int size : new int[] {1, 100, client.mtu()}) {
      var inbox = fabric.server().allocate(size);
      var answer = fabric.client().allocate(size);
      var request = server.recv(inbox);
      var reply = client.recv(answer);

      await(client.send(regionOf(fabric.client(), pattern(size, size)), toServer));
      var datagram = await(request);
      assertThat(datagram.length()).isEqualTo(size);
      assertThat(datagram.immediate()).isEmpty();
      assertThat(datagram.sender().queuePairNumber())
          .isEqualTo(client.endpoint().queuePairNumber());
      if (fabric.client().info().linkLayer() == LinkLayer.INFINIBAND) {
        // Within a subnet a datagram has no routing header, and so no GID.
        assertThat(datagram.sender().lid()).isEqualTo(client.endpoint().lid());
      } else {
        assertThat(datagram.sender().gid()).isEqualTo(client.endpoint().gid());
      }

      try (var back = await(server.createAddressHandle(datagram.sender()))) {
        await(server.send(inbox, back));
      }
      await(reply);
      assertHolds(answer, pattern(size, size));
    }
  }

  @ConformanceTest
  void anEmptyDatagramCarriesImmediateData(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var to = await(client.createAddressHandle(server.endpoint()));
    var receive = server.recv(LocalMemory.empty());
    await(client.sendWithImmediate(LocalMemory.empty(), to, 0x01020304));
    assertThat(await(receive).length()).isZero();
    assertThat(await(receive).immediate()).hasValue(0x01020304);
  }

  @ConformanceTest
  void eachDatagramNamesItsOwnSender(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var senders = List.of(client, fabric.open().createDatagramQueuePair(QKEY));
    var receives = new ArrayList<CompletableFuture<DatagramQueuePair.Datagram>>();
    for (int i = 0; i < 10; i++) {
      receives.add(server.recv(LocalMemory.empty()));
    }
    for (int i = 0; i < 10; i++) {
      var sender = senders.get(i % 2);
      var to = await(sender.createAddressHandle(server.endpoint()));
      await(sender.sendWithImmediate(LocalMemory.empty(), to, i % 2));
    }
    for (var datagram : awaitAll(receives)) {
      Endpoint expected = senders.get(datagram.immediate().orElseThrow()).endpoint();
      assertThat(datagram.sender().queuePairNumber()).isEqualTo(expected.queuePairNumber());
      assertThat(datagram.sender().lid()).isEqualTo(expected.lid());
    }
  }

  @ConformanceTest
  void aDatagramAboveTheMtuIsRefusedByName(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var to = await(client.createAddressHandle(server.endpoint()));
    var large = fabric.client().allocate(client.mtu() + 1);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> client.send(large, to))
        .withMessageContainingAll("MTU", String.valueOf(client.mtu()));
  }

  @ConformanceTest
  void aDatagramWithTheWrongQkeyIsDropped(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var other = fabric.server().createDatagramQueuePair(7);
    var receive = other.recv(LocalMemory.empty());
    var wrong = await(client.createAddressHandle(other.endpoint()));
    var right = await(client.createAddressHandle(other.endpoint(), 7));
    await(client.sendWithImmediate(LocalMemory.empty(), wrong, 1));
    await(client.sendWithImmediate(LocalMemory.empty(), right, 2));
    assertThat(await(receive).immediate()).hasValue(2);
  }

  @ConformanceTest
  void aDatagramThatFindsNoReceiveIsDropped(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var to = await(client.createAddressHandle(server.endpoint()));
    await(client.sendWithImmediate(LocalMemory.empty(), to, 1));
    staysPending(server.closed());
    var receive = server.recv(LocalMemory.empty());
    await(client.sendWithImmediate(LocalMemory.empty(), to, 2));
    assertThat(await(receive).immediate()).hasValue(2);
  }

  @ConformanceTest
  void aDatagramThatDoesNotFitFailsOneReceiveAndWritesNothing(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var to = await(client.createAddressHandle(server.endpoint()));
    var inbox = fabric.server().allocate(8);
    var receive = server.recv(inbox);
    await(client.send(regionOf(fabric.client(), pattern(1, 9)), to));
    assertThat(failure(receive, Kind.RECEIVE_TOO_SMALL))
        .hasMessageContainingAll("9 bytes", "mtu()");
    assertHolds(inbox, new byte[8]);

    var next = server.recv(inbox);
    await(client.send(regionOf(fabric.client(), pattern(2, 8)), to));
    await(next);
    assertHolds(inbox, pattern(2, 8));
  }

  @ConformanceTest
  void aReceiveThatIsGivenUpLeavesTheDatagramToTheNext(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var to = await(client.createAddressHandle(server.endpoint()));
    var unused = fabric.server().allocate(8);
    var inbox = fabric.server().allocate(8);
    List<Consumer<CompletableFuture<?>>> ways =
        List.of(
            receive -> receive.cancel(true),
            receive -> Await.thrown(receive.orTimeout(1, TimeUnit.MILLISECONDS)),
            receive -> Await.thrown(receive.thenRun(() -> {}).orTimeout(1, TimeUnit.MILLISECONDS)),
            receive -> assertThatThrownBy(() -> receive.get(1, TimeUnit.MILLISECONDS)));
    int seed = 0;
    for (var giveUp : ways) {
      for (boolean arrivesFirst : List.of(true, false)) {
        long arrivals = server.counters().operations();
        giveUp.accept(server.recv(unused));
        var early = arrivesFirst ? null : server.recv(inbox);
        await(client.send(regionOf(fabric.client(), pattern(++seed, 8)), to));
        Await.until("it has arrived", () -> server.counters().operations() > arrivals);

        await(arrivesFirst ? server.recv(inbox) : early);
        assertHolds(inbox, pattern(seed, 8));
      }
    }
    assertHolds(unused, new byte[8]);
  }

  @ConformanceTest
  void waitingAgainAfterATimeOutGetsTheDatagramInAllItsSlices(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var to = await(client.createAddressHandle(server.endpoint()));
    var inbox = fabric.server().allocate(10);
    var receive = server.recv(LocalMemory.of(inbox.slice(0, 3), inbox.slice(3, 7)));
    assertThatThrownBy(() -> receive.get(1, TimeUnit.MILLISECONDS))
        .isInstanceOf(TimeoutException.class);

    await(client.send(regionOf(fabric.client(), pattern(1, 10)), to));

    assertThat(await(receive).length()).isEqualTo(10);
    assertHolds(inbox, pattern(1, 10));
  }

  @ConformanceTest
  void closedHandlesAndQueuePairsFailTheirOperations(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var to = await(client.createAddressHandle(server.endpoint()));
    to.close();
    to.close();
    failure(client.send(LocalMemory.empty(), to), Kind.CLOSED);

    var receive = server.recv(LocalMemory.empty());
    await(server.shutdown(PATIENCE));
    failure(receive, Kind.CLOSED);
    client.close();
    failure(client.recv(LocalMemory.empty()), Kind.CLOSED);
  }

  @ConformanceTest
  void aReceiveHoldsItsMemoryForAsLongAsItIsWanted(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var to = await(client.createAddressHandle(server.endpoint()));
    var inbox = fabric.server().allocate(8);
    List<Consumer<CompletableFuture<?>>> endings =
        List.of(
            _ -> await(client.send(regionOf(fabric.client(), pattern(1, 8)), to)),
            receive -> receive.cancel(true),
            receive -> assertThatThrownBy(() -> receive.get(1, TimeUnit.MILLISECONDS)),
            _ -> server.close());
    for (var end : endings) {
      var receive = server.recv(inbox);
      var idle = inbox.idle();
      staysPending(idle);
      end.accept(receive);
      await(idle);
    }
  }

  @ConformanceTest
  void aReceiveThatWasLeftFailsIfItsMemoryIsClosedMeanwhile(Fabric fabric) {
    if (!open(fabric)) {
      return;
    }
    var inbox = fabric.server().allocate(8);
    var receive = server.recv(inbox);
    assertThatThrownBy(() -> receive.get(1, TimeUnit.MILLISECONDS))
        .isInstanceOf(TimeoutException.class);
    inbox.close();
    failure(receive, Kind.CLOSED);
  }
}
