package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.stress.Spells.inBackground;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/**
 * One round of a soak's client with itself. A few connections to an acceptor of its own send
 * numbered messages into one shared receive queue. Unless a spell meets it, every connection and
 * every message must arrive, once and in order.
 */
final class Gathering {
  private static final int SENDERS = 3;
  private static final int MESSAGES = 40;
  private static final int BUFFERS = 2;

  private final int start = Spells.now();

  private Gathering() {}

  /** Returns whether the round was complete. */
  static boolean run(Device device) {
    var round = new Gathering();
    // Closing the domain closes all that a round made, wherever it was cut short.
    try (var domain = device.createDomain()) {
      round.gather(domain);
      return true;
    } catch (RdmaException e) {
      // A shortage on one end shows on the other as a lost peer, a refusal or a time-out.
      boolean explained =
          e.kind() == RdmaException.Kind.RESOURCES
              ? Spells.caused(e, round.start)
              : Spells.overlap(round.start);
      assertThat(explained).as("a spell explains %s", e).isTrue();
      Spells.awaitEnd();
      return false;
    }
  }

  private void gather(ProtectionDomain domain) {
    var shared = domain.createSharedReceiveQueue(BUFFERS);
    var inbox = domain.allocate(BUFFERS * Long.BYTES);
    for (int i = 0; i < BUFFERS; i++) {
      shared.provide(inbox.slice((long) i * Long.BYTES, Long.BYTES));
    }
    var acceptor =
        Acceptor.bind(
            domain,
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            ConnectionOptions.defaults()
                .withQueuePair(QueuePairOptions.defaults().withSharedReceiveQueue(shared)));
    var senders = new ArrayList<CompletableFuture<Void>>();
    var expected = new HashMap<QueuePair, Long>();
    try (acceptor) {
      var connector = Connector.to(domain, acceptor.localAddress());
      for (int i = 0; i < SENDERS; i++) {
        senders.add(inBackground(() -> send(Impatient.get(connector.connect()))));
        expected.put(takeWhileSending(senders, acceptor::accept), 0L);
      }
    }
    assertThat(expected).hasSize(SENDERS);
    for (int i = 0; i < SENDERS * MESSAGES; i++) {
      var delivery = takeWhileSending(senders, shared::take);
      long number = delivery.buffer().segment().get(JAVA_LONG, 0);
      assertThat(expected.put(delivery.queuePair(), number + 1)).isEqualTo(number);
      shared.provide(delivery.buffer());
    }
    senders.forEach(Impatient::get);
    assertThat(expected.values()).containsOnly((long) MESSAGES);
  }

  /** A sender that a spell has stopped brings nothing more. */
  private static <T> T takeWhileSending(
      List<CompletableFuture<Void>> senders, Impatient.Wait<T> wait) {
    return Impatient.take(
        timeout -> {
          for (var sender : senders) {
            if (sender.isCompletedExceptionally()) {
              sender.get();
            }
          }
          return wait.within(timeout);
        });
  }

  private static void send(QueuePair queuePair) {
    try (queuePair;
        var message = queuePair.domain().allocate(Long.BYTES)) {
      for (long number = 0; number < MESSAGES; number++) {
        message.segment().set(JAVA_LONG, 0, number);
        Impatient.get(queuePair.send(message));
        LockSupport.parkNanos(1000 * Impatient.randomMicros());
      }
      Impatient.get(queuePair.shutdown(PATIENCE));
    }
  }
}
