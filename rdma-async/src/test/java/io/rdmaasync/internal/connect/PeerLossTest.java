package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Fabric;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Real processes that are killed, stopped, or exit. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class PeerLossTest {
  private static final Duration OFF = Duration.ZERO;

  abstract static class Cases {
    final Fabric fabric;
    final Duration liveness;
    ChildPeer child;

    Cases(String fabric, Duration liveness) {
      this.fabric = Fabric.named(fabric);
      this.liveness = liveness;
    }

    QueuePair connect(Duration ours, Duration childs) throws IOException {
      var options = ChildPeer.withLiveness(ours);
      var acceptor = fabric.bind(fabric.server(), options);
      child = fabric.own(new ChildPeer(fabric, acceptor.localAddress(), childs));
      return fabric.own(await(acceptor.accept()));
    }

    @AfterEach
    void close() {
      fabric.close();
    }

    @Test
    void aKilledPeerFailsPendingReceivesWithoutAnyHeartbeat() throws Exception {
      var queuePair = connect(OFF, OFF);
      var receive = queuePair.recv(fabric.own(fabric.server().allocate(8)));

      child.close();

      assertThat(receive).failsWithin(Duration.ofSeconds(fabric.scale(1, 5)));
      failure(receive, Kind.PEER_LOST);
      assertThat(await(queuePair.closed()).kind()).isEqualTo(Kind.PEER_LOST);
    }

    @Test
    void aFrozenPeerFailsPendingWorkAfterTheTimeout() throws Exception {
      var queuePair = connect(liveness, OFF);
      var buffer = fabric.own(fabric.server().allocate(8));
      var receive = queuePair.recv(buffer);
      var send = queuePair.send(buffer);
      Thread.sleep(liveness.plusMillis(200));
      assertThat(receive).as("a receive from a quiet, living peer").isNotDone();

      child.signal("STOP");

      assertThat(receive).failsWithin(liveness.multipliedBy(2));
      assertThat(failure(receive, Kind.PEER_LOST)).hasStackTraceContaining("liveness time-out");
      failure(send, Kind.PEER_LOST);
      child.signal("CONT");
      assertThat(child.output()).isEqualTo("PEER_LOST");
    }
  }

  @Nested
  class OnTheSoftwareDevice extends Cases {
    OnTheSoftwareDevice() {
      super("tcp", Duration.ofMillis(1500));
    }

    /** Each pause begins at another point between two heartbeats. */
    @Test
    void pausesJustShortOfTheTimeoutEndNothing() throws Exception {
      var queuePair = connect(Duration.ofSeconds(2), OFF);
      for (int pause = 0; pause < 2; pause++) {
        Thread.sleep(500);
        child.signal("STOP");
        Thread.sleep(1800);
        child.signal("CONT");
      }

      await(queuePair.shutdown(PATIENCE));
      assertThat(child.output()).isEqualTo("PEER_CLOSED");
    }

    @Test
    void aProcessThatWasStoppedKeepsItsHealthyPeerAndSaysGoodbyeAsItExits() throws Exception {
      var queuePair = connect(OFF, Duration.ofSeconds(1));
      Thread.sleep(300);

      child.signal("STOP");
      Thread.sleep(2000);
      child.signal("CONT");
      Thread.sleep(300);

      await(queuePair.shutdown(PATIENCE));
      assertThat(child.output()).isEqualTo("PEER_CLOSED");
    }
  }

  @Nested
  @Tag("lab")
  class OnVerbs extends Cases {
    OnVerbs() {
      super("verbs", Duration.ofSeconds(4));
    }
  }
}
