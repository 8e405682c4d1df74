package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.internal.verbs.Processes.shell;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Connector;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.internal.connect.IwarpHello.Role;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The default protocol on iWARP, beside plain rdma_cm. */
@Tag("siw")
class IwarpProtocolTest {
  private static final ConnectionOptions DEFAULT = ConnectionOptions.defaults();
  private static final ConnectionOptions PLAIN = DEFAULT.withProtocol(Protocol.RDMA_CM);

  private final Fabric fabric = Fabric.named("verbs");

  @AfterEach
  void close() {
    fabric.close();
  }

  private CompletableFuture<QueuePair> connect(
      ConnectionOptions connector, ConnectionOptions acceptor) {
    var address = fabric.bind(fabric.server(), acceptor).localAddress();
    return Connector.to(fabric.client(), address, connector).connect();
  }

  @Test
  void aMismatchIsRefusedByName() {
    assertThat(failure(connect(DEFAULT, PLAIN), Kind.REJECTED))
        .hasMessageContainingAll("the acceptor speaks plain rdma_cm", "Protocol.RDMA_CM on both");
    assertThat(failure(connect(PLAIN, DEFAULT), Kind.REJECTED))
        .hasMessageContainingAll("the connector speaks plain rdma_cm", "upgrade");
  }

  @Test
  void anotherVersionIsToldToUpgrade() {
    byte[] hello = new IwarpHello(Role.RAW, 0, new byte[0]).encode();
    hello[Integer.BYTES] = 9;
    assertThat(failure(connect(PLAIN.withUserData(hello), DEFAULT), Kind.REJECTED))
        .hasMessageContainingAll("version 9", "upgrade");
  }

  @Test
  void aCreditLinkThatNoConnectionAwaitsIsRefused() {
    byte[] hello = new IwarpHello(Role.CREDIT_LINK, 7, new byte[RemoteMemory.BYTES]).encode();
    assertThat(failure(connect(PLAIN.withUserData(hello), DEFAULT), Kind.REJECTED))
        .hasMessageContaining("no connection waits");
  }

  @Test
  void aConnectorThatNeverOpensItsCreditLinkIsDropped() {
    byte[] hello = new IwarpHello(Role.RAW, 0, new byte[0]).encode();
    var impatient = DEFAULT.withConnectTimeout(Duration.ofSeconds(5));
    QueuePair half = fabric.own(await(connect(PLAIN.withUserData(hello), impatient)));
    assertThat(await(half.closed()).kind()).isEqualTo(Kind.PEER_LOST);
  }

  /** The lab's driver has this parameter for the purpose. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void firstWordsThatArriveWhileTheDriverStillAcceptsAreHeard(boolean channel) throws IOException {
    Path lag = Path.of("/sys/module/siw/parameters/accept_lag_ms");
    var options = channel ? DEFAULT.withMessageChannel() : DEFAULT;
    Files.writeString(lag, "900");
    try {
      var pair = fabric.connect(fabric.client(), options, fabric.server(), options);

      assertThat(pair.server().closed()).isNotDone();
      assertThat(pair.client().closed()).isNotDone();
    } finally {
      Files.writeString(lag, "0");
    }
  }

  @Test
  void userDataFillsWhatTheHelloLeaves() {
    byte[] request = pattern(1, 237);
    byte[] reply = pattern(2, 237);
    var pair =
        fabric.connect(
            fabric.client(),
            DEFAULT.withUserData(request),
            fabric.server(),
            DEFAULT.withUserData(reply));

    assertThat(pair.server().connection().peerUserData()).isEqualTo(request);
    assertThat(pair.client().connection().peerUserData()).isEqualTo(reply);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> fabric.bind(fabric.server(), DEFAULT.withUserData(new byte[238])))
        .withMessageContaining("at most 237");
  }

  @Test
  void onlyARawConnectionHasASecondQueuePairAndItGoesWithTheFirst() {
    var channel = DEFAULT.withMessageChannel();
    fabric.connect(fabric.client(), channel, fabric.server(), channel);
    assertThat(queuePairs()).isEqualTo(2);

    var raw = fabric.connect();
    assertThat(queuePairs()).isEqualTo(6);

    raw.close();
    until("the credit links are gone", () -> queuePairs() == 2);
  }

  private static long queuePairs() {
    return shell("rdma resource show qp").lines().filter(line -> line.contains("RC")).count();
  }
}
