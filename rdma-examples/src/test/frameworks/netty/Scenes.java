import static io.netty.channel.ChannelOption.ALLOW_HALF_CLOSURE;
import static io.netty.channel.ChannelOption.AUTO_READ;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler.Sharable;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.channel.socket.DatagramPacket;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.UnixDomainSocketAddress;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;

/**
 * Prints what a program sees of its channels in many situations, which must be the same with the
 * agent and without. The standard error says which scenes used RDMA. Argument: a transport.
 */
public final class Scenes {
  private static final String LONG_TEXT = new String(Payload.of(1, 8 << 20), ISO_8859_1);

  private final Transport transport;
  private final EventLoopGroup loop;
  private final Probe near = new Probe();
  private final Probe far = new Probe();
  private final ServerBootstrap server;
  private final Bootstrap client;
  private Channel listener;

  private interface Scene {
    Object play(Scenes stage) throws Exception;
  }

  private Scenes(Transport transport) {
    this.transport = transport;
    loop = transport.newLoop();
    server = transport.server(loop).childHandler(far);
    client = transport.client(loop).handler(near);
  }

  public static void main(String[] args) {
    Program.run(
        () -> {
          var transport = Transport.named(args[0]);
          play(transport, "classes and options", Scenes::classesAndOptions);
          play(transport, "before connecting", Scenes::beforeConnecting);
          play(transport, "half-close", Scenes::halfClose);
          play(transport, "back-pressure", Scenes::backPressure);
          // Netty's own io_uring channels lose data when they move.
          play(
              args[0].equals("io_uring") ? Transport.named("nio") : transport,
              "another loop",
              Scenes::anotherLoop);
          play(
              args[0].equals("io_uring") ? Transport.named("nio") : transport,
              "slow move",
              Scenes::slowMove);
          play(transport, "bad local address", Scenes::badLocalAddress);
          play(transport, "loop shutdown", Scenes::loopShutdown);
          play(transport, "idle", Scenes::idle);
          play(transport, "idle while connecting", Scenes::idleWhileConnecting);
          play(transport, "loop shutdown while connecting", Scenes::loopShutdownWhileConnecting);
          play(transport, "descriptors", Scenes::descriptors);
          play(transport, "accepting when asked", Scenes::acceptingWhenAsked);
          play(transport, "refused", Scenes::refused);
          play(transport, "closed while connecting", Scenes::closedWhileConnecting);
          play(transport, "plain client", Scenes::plainClient);
          play(transport, "reset at once", Scenes::resetAtOnce);
          play(transport, "closed on a reset client's bytes", Scenes::closedOnAResetClientsBytes);
          play(transport, "server speaks first", Scenes::serverSpeaksFirst);
          play(transport, "fixed local port", Scenes::fixedLocalPort);
          play(Transport.named("nio"), "unix socket", Scenes::unixSocket);
          play(Transport.named("nio"), "datagram", Scenes::datagram);
        });
  }

  private static void play(Transport transport, String name, Scene scene) throws Exception {
    var stage = new Scenes(transport);
    // The last frames of an earlier scene must not count for this one.
    Probe.await("earlier connections have ended", () -> Counters.rdmaConnections() == 0);
    long before = Counters.rdmaBytes();
    IO.println(name + ": " + scene.play(stage));
    // Ending an io_uring loop now and then corrupts the C heap, with no agent too.
    if (!stage.uses("IoUring")) {
      stage.loop.shutdownGracefully(0, 10, SECONDS).sync();
    }
    System.err.println(name + " used " + (Counters.rdmaBytes() > before ? "RDMA" : "sockets"));
  }

  private boolean uses(String channelClass) {
    return server.config().channelFactory().toString().contains(channelClass);
  }

  private InetSocketAddress listen() throws InterruptedException {
    listener = server.bind(Program.HOST, 0).sync().channel();
    return (InetSocketAddress) listener.localAddress();
  }

  private SocketChannel connect() throws InterruptedException {
    return (SocketChannel) client.connect(listen()).sync().channel();
  }

  private static void send(Probe from, Probe to, String text) throws Exception {
    to.text.setLength(0);
    from.channel().writeAndFlush(Probe.bytes(text));
    to.awaitText(text);
  }

  private static String outcome(ChannelFuture future) throws InterruptedException {
    return future.await().isSuccess() ? "ok" : future.cause().getClass().getSimpleName();
  }

  private Object stories() throws Exception {
    near.channel().close().sync();
    return List.of(near.channel().closeFuture().isDone(), near.story(), far.story());
  }

  private Object classesAndOptions() throws Exception {
    SocketChannel channel = connect();
    send(near, far, "ping");
    send(far, near, "pong");
    SocketChannel accepted = far.channel();
    channel.config().setTcpNoDelay(false);
    return List.of(
        channel.getClass(),
        accepted.getClass(),
        accepted.parent() == listener,
        channel.localAddress().equals(accepted.remoteAddress()),
        channel.remoteAddress().equals(accepted.localAddress()),
        channel.config().getOption(transport.keepIdle()),
        accepted.config().getOption(transport.keepIdle()),
        channel.config().isTcpNoDelay(),
        channel.pipeline().names(),
        stories(),
        outcome(channel.writeAndFlush(Probe.bytes("late"))));
  }

  /** As gRPC does, it registers a channel first. It also writes before it is connected. */
  private Object beforeConnecting() throws Exception {
    InetSocketAddress address = listen();
    Channel channel = client.option(AUTO_READ, false).register().sync().channel();
    ChannelFuture first = channel.write(Probe.bytes("one "));
    channel.write(Probe.bytes("cancelled ")).cancel(false);
    ChannelFuture second = channel.write(Probe.bytes("two "));
    Callable<List<ChannelFuture>> connectTwice =
        () -> List.of(channel.connect(address), channel.connect(address));
    List<ChannelFuture> connects = channel.eventLoop().submit(connectTwice).get();
    channel.read();
    connects.getFirst().sync();
    channel.writeAndFlush(Probe.bytes("three"));
    far.awaitText("one two three");
    send(far, near, "asked for");
    channel.config().setAutoRead(true);
    return List.of(outcome(first), outcome(second), outcome(connects.getLast()), stories());
  }

  private Object halfClose() throws Exception {
    server.childOption(ALLOW_HALF_CLOSURE, true);
    client.option(ALLOW_HALF_CLOSURE, true);
    SocketChannel channel = connect();
    send(near, far, "request");
    channel.shutdownOutput().sync();
    far.awaitEvent("input ended");
    send(far, near, "reply");
    var states =
        List.of(
            channel.isOutputShutdown(),
            channel.isInputShutdown(),
            channel.isShutdown(),
            far.channel().isInputShutdown(),
            far.channel().isOutputShutdown());
    far.channel().close().sync();
    near.awaitEvent("input ended");
    return List.of(states, stories());
  }

  private Object backPressure() throws Exception {
    SocketChannel channel = connect();
    send(near, far, "reading");
    far.channel().config().setAutoRead(false);
    far.channel().eventLoop().submit(() -> far.text.setLength(0)).sync();
    Callable<ChannelFuture> write = () -> channel.writeAndFlush(Probe.bytes(LONG_TEXT.repeat(4)));
    ChannelFuture written = channel.eventLoop().submit(write).get();
    near.awaitEvent("full");
    Thread.sleep(200);
    var held = List.of(channel.isWritable(), written.isDone(), far.text.length() < 1 << 20);
    far.channel().config().setAutoRead(true);
    far.awaitText(LONG_TEXT.repeat(4));
    return List.of(held, outcome(written), channel.isWritable(), stories());
  }

  private Object anotherLoop() throws Exception {
    connect();
    EventLoopGroup other = transport.newLoop();
    for (Probe probe : List.of(near, far)) {
      send(near, far, "before");
      probe.channel().deregister().sync();
      other.register(probe.channel()).sync();
      send(far, near, "after");
    }
    Object stories = stories();
    other.shutdownGracefully(0, 10, SECONDS).sync();
    return stories;
  }

  /** The thread that moves a channel is held up half way, while bytes wait to be read. */
  private Object slowMove() throws Exception {
    SocketChannel channel = connect();
    var other =
        new SingleThreadIoEventLoop(null, new DefaultThreadFactory("other"), transport.handlers()) {
          @Override
          public void execute(Runnable task) {
            super.execute(task);
            LockSupport.parkNanos(inEventLoop() ? 0 : 100_000_000);
          }
        };
    send(near, far, "ping");
    channel.deregister().sync();
    far.channel().writeAndFlush(Probe.bytes("waiting")).sync();
    var moved = new CompletableFuture<Void>();
    loop.execute(moved::join);
    try {
      other.register(channel).sync();
      near.awaitText("waiting");
    } finally {
      moved.complete(null);
    }
    Object stories = stories();
    other.shutdownGracefully(0, 10, SECONDS).sync();
    return stories;
  }

  /** The address is one that is kept for documentation, so no interface has it. */
  private Object badLocalAddress() throws Exception {
    client.handler(new Shared());
    ChannelFuture connect = client.connect(listen(), new InetSocketAddress("203.0.113.1", 0));
    boolean failed = !connect.await().isSuccess();
    var channel = new WeakReference<>(connect.channel().close().sync().channel());
    connect = null;
    Probe.await(
        "the channel collected",
        () -> {
          System.gc();
          return channel.get() == null;
        });
    return failed;
  }

  private Object loopShutdown() throws Exception {
    connect();
    send(near, far, "ping");
    endLoop();
    return List.of(near.channel().isOpen(), far.channel().isOpen(), near.story(), far.story());
  }

  /** With no quiet period, Netty 4.2.0 now and then ends a loop and leaves its channels open. */
  private void endLoop() throws InterruptedException {
    loop.shutdownGracefully(100, 10_000, MILLISECONDS).sync();
  }

  private Object idle() throws Exception {
    connect();
    send(near, far, "ping");
    return List.of(whatTheLoopDoes(), stories());
  }

  /** A listener that never accepts leaves a handshake unanswered. */
  private Object idleWhileConnecting() throws Exception {
    try (var silent = new ServerSocket()) {
      silent.bind(new InetSocketAddress(Program.HOST, 0));
      ChannelFuture connect = client.connect(silent.getLocalSocketAddress());
      Object seen = List.of(whatTheLoopDoes(), outcome(connect), whatTheLoopDoes());
      connect.channel().close().sync();
      return seen;
    }
  }

  private String whatTheLoopDoes() throws Exception {
    Callable<Long> cpuNanos = ManagementFactory.getThreadMXBean()::getCurrentThreadCpuTime;
    long before = loop.submit(cpuNanos).get();
    Thread.sleep(400);
    return loop.submit(cpuNanos).get() - before < 100_000_000 ? "sleeps" : "spins";
  }

  private Object loopShutdownWhileConnecting() throws Exception {
    if (uses("IoUring")) {
      return "left out, since ending such a loop can corrupt the C heap";
    }
    try (var silent = new ServerSocket()) {
      silent.bind(new InetSocketAddress(Program.HOST, 0));
      Channel channel = client.register().sync().channel();
      ChannelFuture connect = channel.connect(silent.getLocalSocketAddress());
      loop.submit(() -> {}).sync();
      endLoop();
      return List.of(connect.isDone(), channel.isOpen());
    }
  }

  private Object descriptors() throws Exception {
    server.childHandler(new Shared());
    InetSocketAddress address = listen();
    client.handler(new Shared());
    client.connect(address).sync().channel().close().sync();
    int before = new File("/proc/self/fd").list().length;
    for (int i = 0; i < 40; i++) {
      Channel channel = client.connect(address).sync().channel();
      channel.writeAndFlush(Probe.bytes("x")).sync();
      channel.close().sync();
    }
    Probe.await("them freed", () -> new File("/proc/self/fd").list().length < before + 20);
    return "freed";
  }

  @Sharable
  private static final class Shared extends ChannelInboundHandlerAdapter {}

  private Object acceptingWhenAsked() throws Exception {
    var events = new CopyOnWriteArrayList<String>();
    server.option(AUTO_READ, false);
    server.handler(
        new ChannelInboundHandlerAdapter() {
          @Override
          public void channelRead(ChannelHandlerContext context, Object child) {
            events.add("accepted");
            context.fireChannelRead(child);
          }

          @Override
          public void channelReadComplete(ChannelHandlerContext context) {
            events.add("complete");
          }
        });
    InetSocketAddress address = listen();
    listener.read();
    client.connect(address).sync();
    send(near, far, "ping");
    return List.of(List.copyOf(events), stories());
  }

  private Object refused() throws Exception {
    try (var bound = new Socket()) {
      bound.bind(new InetSocketAddress(Program.HOST, 0));
      ChannelFuture connect = client.connect(bound.getLocalSocketAddress()).await();
      return List.of(connect.cause().toString().replaceAll(":\\d+", ""), near.story());
    }
  }

  private Object closedWhileConnecting() throws Exception {
    try (var silent = new ServerSocket()) {
      silent.bind(new InetSocketAddress(Program.HOST, 0));
      Channel channel = client.register().sync().channel();
      Callable<ChannelFuture> connectAndClose =
          () -> {
            ChannelFuture connect = channel.connect(silent.getLocalSocketAddress());
            channel.close();
            return connect;
          };
      return List.of(outcome(channel.eventLoop().submit(connectAndClose).get()), near.story());
    }
  }

  /** Its first bytes look like a handshake's, and it is gone before the server reads. */
  private Object plainClient() throws Exception {
    server.childOption(AUTO_READ, false);
    String text = "RDMAAS" + LONG_TEXT.substring(0, 10_000);
    try (var socket = new Socket()) {
      socket.connect(listen());
      socket.getOutputStream().write(text.substring(0, 4).getBytes(ISO_8859_1));
      Thread.sleep(50);
      socket.getOutputStream().write(text.substring(4).getBytes(ISO_8859_1));
    }
    far.channel();
    Thread.sleep(100);
    far.channel().config().setAutoRead(true);
    far.awaitText(text);
    return far.story();
  }

  private Object resetAtOnce() throws Exception {
    return resetBeforeItIsAccepted("").stream().anyMatch(event -> event.contains("reset"));
  }

  private Object closedOnAResetClientsBytes() throws Exception {
    // Epoll reads a socket that was reset without being asked to.
    server.childOption(AUTO_READ, !uses("Epoll"));
    far.closesOnRead = true;
    return resetBeforeItIsAccepted("hi").stream()
        .anyMatch(event -> event.contains("Bad file") || event.contains("Closed"));
  }

  private List<String> resetBeforeItIsAccepted(String text) throws Exception {
    server.option(AUTO_READ, false);
    try (var socket = new Socket()) {
      socket.setSoLinger(true, 0);
      socket.connect(listen());
      socket.getOutputStream().write(text.getBytes(ISO_8859_1));
    }
    listener.read();
    return far.story();
  }

  private Object serverSpeaksFirst() throws Exception {
    try (var socket = new Socket()) {
      socket.connect(listen());
      far.channel().writeAndFlush(Probe.bytes("hello"));
      String greeting = new String(socket.getInputStream().readNBytes(5), ISO_8859_1);
      socket.getOutputStream().write('!');
      far.awaitText("!");
      return greeting;
    }
  }

  private Object fixedLocalPort() throws Exception {
    Channel channel = client.bind(Program.HOST, 0).sync().channel();
    var bound = channel.localAddress();
    channel.connect(listen()).sync();
    send(near, far, "ping");
    return List.of(bound.equals(far.channel().remoteAddress()), stories());
  }

  private Object unixSocket() throws Exception {
    var received = new CompletableFuture<Object>();
    var address = UnixDomainSocketAddress.of("scene-" + ProcessHandle.current().pid());
    var server = new ServerBootstrap().group(loop).channel(NioServerDomainSocketChannel.class);
    server.childHandler(firstRead(received)).bind(address).sync();
    var client = new Bootstrap().group(loop).channel(NioDomainSocketChannel.class);
    client.handler(new Shared()).connect(address).sync().channel().writeAndFlush(Probe.bytes("x"));
    return received.get(30, SECONDS);
  }

  private Object datagram() throws Exception {
    var received = new CompletableFuture<Object>();
    var both = new Bootstrap().group(loop).channel(NioDatagramChannel.class);
    Channel channel = both.handler(firstRead(received)).bind(Program.HOST, 0).sync().channel();
    var self = (InetSocketAddress) channel.localAddress();
    channel.connect(self).sync();
    channel.writeAndFlush(new DatagramPacket(Probe.bytes("x"), self));
    return received.get(30, SECONDS);
  }

  private static ChannelInboundHandlerAdapter firstRead(CompletableFuture<Object> received) {
    return new ChannelInboundHandlerAdapter() {
      @Override
      public void channelRead(ChannelHandlerContext context, Object message) {
        received.complete(context.channel().getClass());
      }
    };
  }
}
