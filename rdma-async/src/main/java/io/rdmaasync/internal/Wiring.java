package io.rdmaasync.internal;

import io.rdmaasync.Acceptor;
import io.rdmaasync.CallClient;
import io.rdmaasync.CallHandler;
import io.rdmaasync.CallOptions;
import io.rdmaasync.CallServer;
import io.rdmaasync.ChannelOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.internal.connect.DefaultAcceptor;
import io.rdmaasync.internal.connect.DefaultConnector;
import io.rdmaasync.internal.engine.ChannelFactory;
import io.rdmaasync.internal.engine.DeviceHandle;
import io.rdmaasync.internal.frames.ChannelHandle;
import io.rdmaasync.internal.frames.Deliveries;
import io.rdmaasync.internal.frames.StreamHandle;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Provider;
import io.rdmaasync.internal.rpc.ClientHandle;
import io.rdmaasync.internal.rpc.ServerHandle;
import io.rdmaasync.internal.runtime.Descriptors;
import io.rdmaasync.internal.runtime.NettyVersion;
import io.rdmaasync.internal.runtime.Shortage;
import io.rdmaasync.internal.runtime.Timeouts;
import io.rdmaasync.internal.soft.SoftProvider;
import io.rdmaasync.internal.verbs.PlacedMemory;
import io.rdmaasync.internal.verbs.VerbsProvider;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Joins the API's static factories to their implementations. Nothing else knows both providers. */
public final class Wiring {
  private static final Descriptors.FirstUse FIRST_OPEN = new Descriptors.FirstUse();

  private static final class Layers implements ChannelFactory {
    @Override
    public CompletableFuture<?> deliverBeforeClosing(ProtectionDomain domain) {
      return Deliveries.beforeClosing(domain);
    }

    @Override
    public Stream open(Host host, StreamOptions options) {
      return new StreamHandle(host, options);
    }

    @Override
    public MessageChannel open(Host host, ChannelOptions options) {
      return new ChannelHandle(host, options);
    }
  }

  /** Builds message channels and byte streams. */
  public static final ChannelFactory LAYERS = new Layers();

  private Wiring() {}

  public static Device open(DeviceOptions options) {
    FIRST_OPEN.check();
    NettyVersion.require();
    Shortage.requireHeap();
    boolean software = options.name().filter(Device.SOFTWARE::equals).isPresent();
    Provider provider = software ? SoftProvider.open(options) : VerbsProvider.open(options);
    return DeviceHandle.open(provider, options, new PlacedMemory(), LAYERS);
  }

  public static Device openOrSoftware() {
    FIRST_OPEN.check();
    Logger log = LoggerFactory.getLogger(Device.class);
    try {
      Device device = Device.open();
      log.info("Using the verbs {}", device);
      return device;
    } catch (RdmaException e) {
      if (e.kind() != Kind.UNAVAILABLE) {
        throw e;
      }
      log.warn("Using the software device, because {}", e.getMessage());
      return Device.software();
    }
  }

  public static boolean isAvailable() {
    try {
      return list().stream().anyMatch(VerbsProvider::canConnect);
    } catch (RuntimeException | LinkageError e) {
      return false;
    }
  }

  public static List<DeviceInfo> list() {
    FIRST_OPEN.check();
    return VerbsProvider.list();
  }

  public static Duration checkTimeout(Duration timeout) {
    return Timeouts.checked(timeout);
  }

  public static LocalMemory gather(List<? extends MemorySlice> slices) {
    return AbstractLocalMemory.gather(slices);
  }

  public static Acceptor bind(
      ProtectionDomain domain, InetSocketAddress address, ConnectionOptions options) {
    return DefaultAcceptor.bind(domain, address, options);
  }

  public static Connector connector(
      ProtectionDomain domain, InetSocketAddress address, ConnectionOptions options) {
    return new DefaultConnector(domain, address, options);
  }

  public static CallServer callServer(
      ProtectionDomain domain,
      InetSocketAddress address,
      CallOptions options,
      CallHandler handler) {
    return ServerHandle.bind(domain, address, options, handler);
  }

  public static CallClient callClient(
      ProtectionDomain domain, InetSocketAddress address, CallOptions options) {
    return ClientHandle.create(domain, address, options);
  }
}
