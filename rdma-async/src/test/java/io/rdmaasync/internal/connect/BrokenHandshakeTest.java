package io.rdmaasync.internal.connect;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.RdmaException.Kind;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A fault after each frame: connect() fails, and both ends let go of all they had. */
class BrokenHandshakeTest extends Rig {
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void aCut(int frames) throws IOException {
    var acceptor = bind(counted);
    var relay = fabric.own(new Relay(acceptor.localAddress()));
    var connecting = connect(relay.address(), counted);
    relay.pass(frames);
    relay.close();

    failure(connecting, Kind.PEER_LOST);
    awaitAllClosed();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void garbage(int frames) throws IOException {
    var relay = fabric.own(new Relay(bind(counted).localAddress()));
    var connecting = connect(relay.address(), counted);
    relay.pass(frames);
    relay.sendToBoth(new byte[] {99, 99, 99});

    failure(connecting, Kind.PROTOCOL);
    relay.awaitHangUps();
    awaitAllClosed();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void silence(int frames) throws IOException {
    assertWorks(fabric.connect()); // loads the classes, which must not use up the deadline
    var options = counted.withConnectTimeout(Duration.ofSeconds(1)).withLivenessTimeout(BRIEF);
    var relay = fabric.own(new Relay(bind(options).localAddress()));
    var connecting = connect(relay.address(), options);
    relay.pass(frames);

    assertThat(failure(connecting, Kind.TIMEOUT))
        .hasMessageContaining(frames < 2 ? "the acceptor's reply" : "the acceptor to be ready");
    relay.awaitHangUps();
    awaitAllClosed();
  }

  @ParameterizedTest
  @ValueSource(bytes = {HandshakeFrame.HELLO, HandshakeFrame.READY, 99})
  void aFrameOutOfTurnEndsAnEstablishedConnection(byte type) throws IOException {
    var relay = fabric.own(new Relay(bind(DEFAULTS).localAddress()));
    var connecting = connect(relay.address(), DEFAULTS);
    relay.pass(Relay.FRAMES);
    var client = await(connecting);
    relay.sendToBoth(new byte[] {type, 0, 0});

    assertThat(await(client.closed()).kind()).isEqualTo(Kind.PROTOCOL);
  }
}
