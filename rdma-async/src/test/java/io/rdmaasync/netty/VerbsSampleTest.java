package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK;
import static io.rdmaasync.netty.RdmaChannelOption.TCP_FALLBACK_WAIT_MILLIS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import io.netty.testsuite.transport.socket.SocketFixedLengthEchoTest;
import io.netty.testsuite.transport.socket.SocketRstTest;
import io.rdmaasync.ConnectionInfo.Path;
import java.net.SocketAddress;
import java.util.List;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The channels on real verbs, with a sample of Netty's own tests. */
@Tag("lab")
@Tag("siw")
class VerbsSampleTest extends Rig {
  @Override
  Loops openLoops() {
    return Loops.nio("verbs");
  }

  @Test
  void theSharedDeviceCarriesAHalfClosedConnection() {
    Channel listener =
        bind(
            new ServerBootstrap()
                .group(loops.serverGroup)
                .channel(RdmaServerSocketChannel.class)
                .childOption(ChannelOption.ALLOW_HALF_CLOSURE, true));
    Peer server =
        connect(
            new Bootstrap().group(loops.clientGroup).channel(RdmaSocketChannel.class), listener);
    var own = client.channel().queuePair().orElseThrow();
    try (var device = own.domain().device()) {
      assertThat(own.connection().path()).isEqualTo(Path.VERBS);
      assertThat(server.channel().queuePair().orElseThrow().domain().device()).isSameAs(device);
      assertThat(server.channel().localAddress()).isEqualTo(listener.localAddress());
      assertThat(client.channel().localAddress()).isEqualTo(server.channel().remoteAddress());

      await(client.say("ping"));
      await(client.channel().shutdownOutput());
      server.expect("ping");
      await(server.say("pong"));
      server.channel().close();

      await(client.inactive);
      client.expect("pong");
      assertThat(client.failure).isNotDone();
      await(listener.close());
    }
  }

  @Test
  void sharesItsPortWithTcpExceptOnIwarp() {
    var both = loops.server().option(TCP_FALLBACK, true).option(TCP_FALLBACK_WAIT_MILLIS, 25_000);
    if (loops.fabric.server().info().isIwarp()) {
      assertThat(causeOf(tryToBind(both, loops.freePort()))).hasMessageContaining("iWARP");
      return;
    }
    Channel listener = bind(both);
    assertTalks(connect(loops.client(), listener));

    var plain = new Peer();
    var tcp = loops.clientWithoutDevice().option(TCP_FALLBACK, true);
    await(tcp.handler(plain).connect(listener.localAddress()));
    plain.say("plain");
    nextAccepted().expect("plain");
  }

  private List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> pair() {
    return List.of(
        new BootstrapComboFactory<>() {
          @Override
          public ServerBootstrap newServerInstance() {
            return loops.server();
          }

          @Override
          public Bootstrap newClientInstance() {
            return loops.client();
          }
        });
  }

  @Nested
  class FixedLengthEcho extends SocketFixedLengthEchoTest {
    @Override
    protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
      return pair();
    }

    @Override
    protected List<ByteBufAllocator> newAllocators() {
      return List.of(ByteBufAllocator.DEFAULT);
    }

    @Override
    protected SocketAddress newSocketAddress() {
      return loops.freePort();
    }
  }

  @Nested
  class Rst extends SocketRstTest {
    @Override
    protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
      return pair();
    }

    @Override
    protected List<ByteBufAllocator> newAllocators() {
      return List.of(ByteBufAllocator.DEFAULT);
    }

    @Override
    protected SocketAddress newSocketAddress() {
      return loops.freePort();
    }
  }
}
