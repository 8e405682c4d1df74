package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.CONNECTION_OPTIONS;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK_WAIT_MILLIS;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.conformance.Await;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class PausedPeerTest extends PausedPeerCases {
  @Override
  String fabricName() {
    return "tcp";
  }

  @Test
  void aLivenessTimeoutThatWasSetStillHolds() throws Exception {
    var watchful = ConnectionOptions.defaults().withLivenessTimeout(Duration.ofMillis(500));
    Peer impatient = dial(loops.client().option(CONNECTION_OPTIONS, watchful));

    signal("STOP");

    assertThat(await(impatient.failure)).hasMessageContaining("liveness time-out");
  }

  @Test
  void aPausedServerIsNotAvoidedOnceItIsBack() throws Exception {
    var bootstrap = loops.client().option(TCP_FALLBACK, true).option(TCP_FALLBACK_WAIT_MILLIS, 500);
    signal("STOP");
    Peer early = dial(bootstrap);
    early.say("ping");
    signal("CONT");
    early.expect("ping");
    assertThat(early.channel().isRdma()).isFalse();

    long start = System.nanoTime();
    Await.until("a client gets RDMA", () -> dial(bootstrap).channel().isRdma());
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofSeconds(45));

    signal("STOP");
    var connecting = bootstrap.handler(client).connect(address);
    Thread.sleep(1000);
    signal("CONT");
    await(connecting);
    assertThat(client.channel().isRdma()).as("beside a connection over RDMA").isTrue();
  }
}
