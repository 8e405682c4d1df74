package io.rdmaasync.netty;

import io.netty.channel.AbstractChannel;
import io.netty.channel.Channel;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.agent.Agent;
import io.rdmaasync.internal.agent.Detour;
import io.rdmaasync.internal.connect.PeerList;
import io.rdmaasync.internal.runtime.LibraryThreads;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The agent's side in the program's Netty: it is shown each channel that is being registered. */
final class AgentChannels implements Consumer<Object> {
  static final String EPOLL = "io.netty.channel.epoll.EpollSocketChannel";

  /** The channels whose classes have hooks. The two native transports may not be there. */
  private static final Set<String> HOOKED =
      Set.of(
          "io.netty.channel.socket.nio.NioSocketChannel",
          EPOLL,
          "io.netty.channel.uring.IoUringSocketChannel");

  private static final VarHandle DETOUR = field(Detour.FIELD, Detour.class);
  private static final VarHandle CARRIER = field(Detour.CARRIER_FIELD, SocketChannel.class);

  final PeerList peers = PeerList.fromProperty().orElseThrow();

  /** Yields the device's name once it is open, or fails if the program must stay on TCP. */
  final CompletableFuture<String> opened = new CompletableFuture<>();

  private final AtomicBoolean opening = new AtomicBoolean();

  static {
    RegionWriter.regionsShowFiles = true;
  }

  private static VarHandle field(String name, Class<?> type) {
    try {
      return MethodHandles.lookup().findVarHandle(AbstractChannel.class, name, type);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  static void setDetour(Channel channel, @Nullable Detour detour) {
    DETOUR.setVolatile((AbstractChannel) channel, detour);
  }

  static void setCarrier(Channel channel, SocketChannel carrier) {
    CARRIER.setVolatile((AbstractChannel) channel, carrier);
  }

  /** Returns the hooked class that a channel is of, or null if there is none. */
  static @Nullable Class<?> hookedClassOf(Object channel) {
    Class<?> type = channel.getClass();
    while (type != null && !HOOKED.contains(type.getName())) {
      type = type.getSuperclass();
    }
    return type;
  }

  @Override
  public void accept(Object registering) {
    if (opened.isCompletedExceptionally()) {
      return;
    }
    if (registering instanceof ServerSocketChannel server) {
      if (server.pipeline().get(AgentServer.class) == null) {
        openSoon();
        server.pipeline().addFirst(new AgentServer(this, server));
      }
    } else if (registering instanceof SocketChannel client
        // Accepted channels are active, and so are the sockets of our own handshake.
        && !client.isActive()
        && hookedClassOf(client) != null
        && DETOUR.getVolatile((AbstractChannel) client) == null) {
      openSoon();
      setDetour(client, new AgentClient(this, client));
    }
  }

  private void openSoon() {
    if (!opening.getAndSet(true)) {
      LibraryThreads.slow().execute(this::open);
    }
  }

  private void open() {
    try {
      SharedDevice.showInJmx();
      var device = SharedDevice.get().info();
      if (!device.supports(Feature.ENDPOINT_CONNECT)) {
        throw new RdmaException(
            Kind.UNSUPPORTED, device.name() + " is iWARP, which cannot share a port with TCP");
      }
      opened.complete(device.name());
    } catch (RuntimeException | Error e) {
      Agent.staysOnTcp(e instanceof RdmaException ? String.valueOf(e.getMessage()) : e.toString());
      opened.completeExceptionally(e);
    }
  }

  /** Returns the device. It may block, and throws if the program must stay on TCP. */
  Device device() {
    var _ = opened.join();
    return SharedDevice.get();
  }

  /** Notes a connection over RDMA. Only the first is announced. */
  void announce() {
    Agent.say(
        "Netty's connections with " + peers + " go over RDMA, on device " + opened.resultNow());
  }
}
