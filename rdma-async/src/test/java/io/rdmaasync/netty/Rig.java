package io.rdmaasync.netty;

import static io.rdmaasync.conformance.Await.await;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.internal.runtime.LimitedLog;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;

/** New loops and devices for each test, a {@link Peer} on each channel, and what was logged. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class Rig {
  private static LeakCheck leaks;

  final Loops loops = openLoops();
  final Peer client = new Peer();

  private final BlockingQueue<Peer> accepted = new LinkedBlockingQueue<>();
  private final ByteArrayOutputStream log = new ByteArrayOutputStream();
  private final PrintStream stderr = System.err;

  Loops openLoops() {
    return Loops.nio("in-process");
  }

  @BeforeAll
  static void followBuffers() {
    leaks = new LeakCheck();
  }

  @AfterAll
  static void checkBuffers() {
    leaks.close();
  }

  @BeforeEach
  void captureLog() {
    LimitedLog.flush();
    System.setErr(new PrintStream(log, true, UTF_8));
  }

  @AfterEach
  void closeRig() {
    try {
      loops.close();
      LimitedLog.flush();
    } finally {
      System.setErr(stderr);
    }
  }

  String log() {
    LimitedLog.flush();
    return log.toString(UTF_8);
  }

  ChannelFuture tryToBind(ServerBootstrap server, SocketAddress address) {
    return server
        .childHandler(
            new ChannelInitializer<>() {
              @Override
              protected void initChannel(Channel child) {
                var peer = new Peer();
                child.pipeline().addLast(peer);
                accepted.add(peer);
              }
            })
        .bind(address);
  }

  /** Has the server's channels read nothing until they are told to, behind a window of 160 KiB. */
  static ServerBootstrap idle(ServerBootstrap server) {
    var buffers = StreamOptions.defaults().withReceiveBufferBytes(160 << 10);
    return server
        .childOption(ChannelOption.AUTO_READ, false)
        .option(
            RdmaChannelOption.CONNECTION_OPTIONS,
            ConnectionOptions.defaults().withByteStream(buffers));
  }

  Channel bind(ServerBootstrap server) {
    return channelOf(tryToBind(server, loops.freePort()));
  }

  /** Connects {@link #client}, and returns the server's end. */
  Peer connect(Bootstrap bootstrap, Channel server) {
    await(bootstrap.handler(client).connect(server.localAddress()));
    return nextAccepted();
  }

  Peer connect() {
    return connect(loops.client(), bind(loops.server()));
  }

  Peer nextAccepted() {
    Await.until("the server has accepted", () -> !accepted.isEmpty());
    return accepted.remove();
  }

  boolean hasAccepted() {
    return !accepted.isEmpty();
  }

  void assertTalks(Peer server) {
    client.say("ping");
    server.expect("ping");
    server.say("pong");
    client.expect("pong");
  }

  /** Returns a plain socket that listens, and says nothing by itself. */
  ServerSocket plainListener() throws IOException {
    return loops.fabric.own(new ServerSocket(0, 8, loops.fabric.address()));
  }

  /** Returns an address that refuses, and that no other program can take meanwhile. */
  InetSocketAddress deadPort() throws IOException {
    var holder = loops.fabric.own(new Socket());
    holder.bind(loops.freePort());
    return (InetSocketAddress) holder.getLocalSocketAddress();
  }

  static Channel channelOf(ChannelFuture future) {
    await(future);
    return future.channel();
  }

  static Throwable causeOf(ChannelFuture future) {
    Await.until("the future is done", future::isDone);
    return future.cause();
  }
}
