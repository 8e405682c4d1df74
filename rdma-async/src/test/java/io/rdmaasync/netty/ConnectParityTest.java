package io.rdmaasync.netty;

import static io.netty.channel.ChannelOption.AUTO_READ;
import static io.netty.channel.ChannelOption.CONNECT_TIMEOUT_MILLIS;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.netty.Stage.bytes;

import io.netty.channel.local.LocalAddress;
import io.netty.channel.socket.SocketChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;

/** Binding, connecting and accepting. */
class ConnectParityTest extends ParityCases {
  @Override
  void declare() {
    clients();
    failingClients();
    servers();
  }

  private void clients() {
    scenario(
        "a client connects",
        (stage, own) -> {
          stage.connect();
          addresses(own, stage.peer);
          own.run("close", SocketChannel::close);
          addresses(own, stage.peer);
        });
    scenario(
        "a server accepts",
        (stage, own) -> {
          stage.accept();
          addresses(own, stage.peer);
          own.value("parent", () -> own.channel().parent().isActive());
          own.value("handlers", () -> own.channel().pipeline().toMap().size());
        });
    scenario(
        "the server's name is kept",
        (stage, own) -> {
          InetSocketAddress address = stage.listen(stage.peer);
          var named = InetAddress.getByAddress("db.example", address.getAddress().getAddress());
          stage.register();
          stage.dial(new InetSocketAddress(named, address.getPort()));
          own.value("host", () -> own.socket().remoteAddress().getHostString());
        });
    scenario(
        "a client binds first",
        (stage, own) -> {
          stage.register();
          own.value("local", () -> own.channel().localAddress());
          own.run("bind", (channel, promise) -> channel.bind(stage.freePort(), promise));
          SocketAddress chosen = own.channel().localAddress();
          stage.dial(stage.listen(stage.peer));
          own.value("same", () -> chosen.equals(own.channel().localAddress()));
        });
    scenario(
        "a client binds twice",
        (stage, own) -> {
          stage.register();
          own.run("bind", (channel, promise) -> channel.bind(stage.freePort(), promise));
          own.run("bind", (channel, promise) -> channel.bind(stage.freePort(), promise));
        });
    scenario(
        "a listener of the connect closes",
        (stage, own) -> {
          own.on("connect", () -> own.begin("close", SocketChannel::close));
          stage.connect();
        });
    scenario(
        "writes wait for the connection unless they are flushed",
        (stage, own) -> {
          stage.register();
          own.run("early", (channel, promise) -> channel.writeAndFlush(bytes("a"), promise));
          var kept = own.begin("kept", (channel, promise) -> channel.write(bytes("b"), promise));
          stage.dial(stage.listen(stage.peer));
          own.channel().flush();
          own.finish(kept);
          stage.peer.until("read b");
        });
    scenario(
        "a channel moves to another loop",
        (stage, own) -> {
          stage.connect();
          own.run("deregister", SocketChannel::deregister);
          stage.peerSays("meanwhile");
          await(stage.newGroup().register(own.channel()));
          own.until("complete");
        });
  }

  private static void addresses(Trace own, Trace peer) {
    own.value("local", () -> own.channel().localAddress().equals(peer.channel().remoteAddress()));
    own.value("remote", () -> own.channel().remoteAddress().equals(peer.channel().localAddress()));
  }

  private void failingClients() {
    scenario(
        "nobody listens",
        (stage, own) -> {
          stage.register();
          stage.dial(stage.deadPort());
          own.until("unregistered");
        });
    scenario(
        "nobody answers",
        (stage, own) -> {
          stage.client.option(CONNECT_TIMEOUT_MILLIS, 100);
          stage.register();
          stage.dial(fullListener(stage));
          own.until("unregistered");
        });
    scenario(
        "a pending connect is repeated and closed",
        (stage, own) -> {
          SocketAddress address = fullListener(stage);
          stage.register();
          own.begin("first", (channel, promise) -> channel.connect(address, promise));
          stage.dial(address);
          own.run("close", SocketChannel::close);
        });
    scenario(
        "a pending connect is cancelled",
        (stage, own) -> {
          SocketAddress address = fullListener(stage);
          stage.register();
          own.begin("connect", (channel, promise) -> channel.connect(address, promise))
              .cancel(false);
          own.until("unregistered");
        });
    scenario(
        "a connected channel connects",
        (stage, own) -> {
          stage.connect();
          stage.dial(own.channel().remoteAddress());
        });
    scenario(
        "a closed channel connects",
        (stage, own) -> {
          stage.register();
          own.run("close", SocketChannel::close);
          var promise = own.promise("connect");
          own.finish(own.channel().connect(stage.deadPort(), promise));
        });
    scenario(
        "the name is not resolved",
        (stage, own) -> {
          stage.register();
          stage.dial(InetSocketAddress.createUnresolved("localhost", stage.deadPort().getPort()));
        });
    scenario(
        "the address is of another kind",
        (stage, own) -> {
          stage.register();
          stage.dial(new LocalAddress("elsewhere"));
        });
    scenario(
        "the local port is taken",
        (stage, own) -> {
          InetSocketAddress address = stage.listen(stage.peer);
          stage.register();
          own.run("connect", (channel, promise) -> channel.connect(address, address, promise));
        });
    scenario(
        "a channel that is not connected shuts its input down",
        (stage, own) -> {
          stage.register();
          own.run("input", SocketChannel::shutdownInput);
          own.value("shut", () -> own.socket().isInputShutdown());
        });
    scenario(
        "a channel that is not connected shuts its output down",
        (stage, own) -> {
          stage.register();
          own.run("output", SocketChannel::shutdownOutput);
        });
  }

  /** Returns an address at which the kernel drops newcomers, since its backlog is full. */
  private static SocketAddress fullListener(Stage stage) throws IOException {
    var listener = stage.keep(new ServerSocket(0, 1, stage.freePort().getAddress()));
    for (int place = 0; place < 2; place++) {
      stage.keep(new Socket()).connect(listener.getLocalSocketAddress());
    }
    return listener.getLocalSocketAddress();
  }

  private void servers() {
    scenario(
        "a server binds, accepts and closes",
        (stage, own) -> {
          stage.registerServer();
          own.value("local", () -> own.channel().localAddress());
          bind(own, stage.freePort());
          own.value("handlers", () -> own.channel().pipeline().toMap().size());
          await(stage.client.handler(stage.peer).connect(own.channel().localAddress()));
          own.until("complete");
          own.finish(own.channel().close(own.promise("close")));
          own.until("unregistered");
          own.value("remote", () -> own.channel().remoteAddress());
        });
    scenario(
        "a server binds twice",
        (stage, own) -> {
          stage.registerServer();
          bind(own, stage.freePort());
          bind(own, stage.freePort());
        });
    scenario(
        "a server finds its port taken, and takes another",
        (stage, own) -> {
          var holder = stage.keep(new ServerSocket(0, 1, stage.freePort().getAddress()));
          stage.registerServer();
          bind(own, holder.getLocalSocketAddress());
          bind(own, stage.freePort());
        });
    scenario(
        "a server's name is not resolved",
        (stage, own) -> {
          stage.registerServer();
          bind(own, InetSocketAddress.createUnresolved("localhost", 0));
        });
    scenario(
        "a server's address is of another kind",
        (stage, own) -> {
          stage.registerServer();
          bind(own, new LocalAddress("elsewhere"));
        });
    scenario(
        "a server writes and connects",
        (stage, own) -> {
          stage.registerServer();
          bind(own, stage.freePort());
          own.finish(own.channel().writeAndFlush(bytes("a"), own.promise("write")));
          own.finish(own.channel().connect(stage.deadPort(), own.promise("connect")));
        });
    scenario(
        "a server accepts only when it is asked to",
        (stage, own) -> {
          stage.server.option(AUTO_READ, false);
          stage.registerServer();
          bind(own, stage.freePort());
          await(stage.client.handler(stage.peer).connect(own.channel().localAddress()));
          Thread.sleep(30);
          own.note("asking");
          own.channel().read();
          own.until("complete");
        });
    scenarioOfEpoll(
        "a server's autoRead goes off on another thread and on again on its loop",
        (stage, own) -> {
          stage.registerServer();
          bind(own, stage.freePort());
          OptionParityTest.offThenOnLoop(own, () -> own.channel().config().setAutoRead(true));
          await(stage.client.handler(stage.peer).connect(own.channel().localAddress()));
          own.until("complete");
        });
  }

  private static void bind(Trace own, SocketAddress address) {
    own.finish(own.channel().bind(address, own.promise("bind")));
  }
}
