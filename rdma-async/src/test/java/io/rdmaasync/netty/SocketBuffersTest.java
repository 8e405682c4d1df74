package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.AUTO_READ;
import static io.netty.channel.ChannelOption.SO_RCVBUF;
import static io.netty.channel.ChannelOption.SO_SNDBUF;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.rdmaasync.Counters;
import io.rdmaasync.conformance.Bytes;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** {@code SO_RCVBUF} and {@code SO_SNDBUF} say how much a peer that does not read can be sent. */
class SocketBuffersTest extends Rig {
  private static final int BOUND = 20_000;

  @Test
  void aChildsOptionAndTheClientsBoundWhatIsTaken() {
    var server = loops.server().childOption(SO_RCVBUF, BOUND);
    assertBounded(connect(loops.client().option(SO_SNDBUF, BOUND), bind(server)));
  }

  @Test
  void aChildStartsWithItsListenersOption() {
    var server = loops.server().option(SO_RCVBUF, BOUND);
    Peer accepted = connect(loops.client().option(SO_SNDBUF, BOUND), bind(server));
    assertThat(accepted.channel().config().getReceiveBufferSize()).isEqualTo(BOUND);
    assertBounded(accepted);
  }

  @Test
  void bothCanBeSetOnAnOpenChannel() {
    Peer server = connect();
    server.channel().config().setReceiveBufferSize(BOUND);
    client.channel().config().setSendBufferSize(BOUND);
    assertBounded(server);
  }

  @Test
  void largeOnesTakeThatMuchThoughNobodyReads() {
    var listener = loops.server().childOption(SO_RCVBUF, 4 << 20).childOption(AUTO_READ, false);
    Peer server = connect(loops.client().option(SO_SNDBUF, 4 << 20), bind(listener));
    byte[] data = Bytes.pattern(2, 7 << 20);

    await(client.channel().writeAndFlush(Unpooled.wrappedBuffer(data)));

    assertArrives(server, data, 0);
  }

  private void assertBounded(Peer server) {
    assertTalks(server); // so the client has heard of the window
    await(server.channel().eventLoop().submit(() -> server.channel().config().setAutoRead(false)));
    byte[] data = Bytes.pattern(1, 2 * BOUND + 1);

    ChannelFuture writing = client.channel().writeAndFlush(Unpooled.wrappedBuffer(data));

    until("the writer stalls", () -> writing.isDone() || totals(true).stalledFor().isPositive());
    until("bytes arrive", () -> totals(false).unreadBytes() > BOUND / 2);
    assertThat(totals(false).unreadBytes()).isLessThanOrEqualTo(BOUND);
    assertThat(writing.isDone()).isFalse();
    assertArrives(server, data, "ping".length());
  }

  private Counters totals(boolean ofClient) {
    return (ofClient ? loops.fabric.client() : loops.fabric.server()).status().totals();
  }

  private static void assertArrives(Peer server, byte[] data, int after) {
    server.channel().config().setAutoRead(true);
    until("all has arrived", () -> server.received().length == after + data.length);
    Bytes.assertSame(Arrays.copyOfRange(server.received(), after, after + data.length), data);
  }
}
