package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Access;
import io.rdmaasync.ConnectionInfo.Path;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionOptions.Protocol;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo.Feature;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.verbs.Personality;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;

/** Opens devices and connections on one path, and closes all that it made. */
public final class Fabric implements AutoCloseable {
  /** The two ends of a connection. The client is the one that connected. */
  public record Pair(QueuePair client, QueuePair server) implements AutoCloseable {
    /** Waits until all that the client has sent and written is in the server's memory. */
    public void flush() {
      try (var source = server.domain().allocate(8, Access.REMOTE_READ);
          var target = Bytes.readTarget(client.domain(), 8)) {
        await(client.read(target, source.remote()));
      }
    }

    /** Returns the same connection with its roles swapped. */
    public Pair reversed() {
      return new Pair(/* client= */ server, /* server= */ client);
    }

    @Override
    public void close() {
      client.close();
      server.close();
    }
  }

  private final String name;
  private final Path path;
  private final Site site;
  private final Deque<AutoCloseable> owned = new ConcurrentLinkedDeque<>();
  private Device client;
  private Device server;

  private Fabric(String name, Path path, Site site) {
    this.name = name;
    this.path = path;
    this.site = site;
  }

  /** Returns the fabrics that this run was asked for. */
  public static List<String> names() {
    return List.of(System.getProperty("rdma.fabrics", "in-process,shared-memory,tcp").split(","));
  }

  /** Returns the default options, but that {@code -Drdma.waiterPolling=false} turns that off. */
  public static PollerOptions pollerOptions() {
    return PollerOptions.defaults()
        .withWaiterPolling(Boolean.parseBoolean(System.getProperty("rdma.waiterPolling", "true")));
  }

  /** Returns a new fabric, which opens nothing until it is used. */
  public static Fabric named(String name) {
    return switch (name) {
      case "in-process" -> new Fabric(name, Path.IN_PROCESS, new Site.Software(Path.IN_PROCESS));
      case "shared-memory" ->
          new Fabric(name, Path.SHARED_MEMORY, new Site.Software(Path.SHARED_MEMORY));
      case "tcp" -> new Fabric(name, Path.TCP, new Site.Software(Path.TCP));
      case "verbs" -> new Fabric(name, Path.VERBS, new Site.Lab());
      case "hardware" -> new Fabric(name, Path.VERBS, HostDevice.chosen());
      default -> new Fabric(name, Path.VERBS, new Site.StandInCard(Personality.named(name)));
    };
  }

  /** Returns the path that every connection must take. */
  public Path path() {
    return path;
  }

  public boolean isSoftware() {
    return path != Path.VERBS;
  }

  /**
   * Picks a count or size: the first on the software device, the second on verbs, which the lab
   * makes slow.
   */
  public int scale(int software, int lab) {
    return isSoftware() ? software : lab;
  }

  /** Returns whether the device is a card, real or played, and so may lack any feature. */
  public boolean isCard() {
    return site instanceof HostDevice || site instanceof Site.StandInCard;
  }

  public boolean supports(Feature feature) {
    return client().info().supports(feature);
  }

  /** Returns whether the queue pair under a channel or stream hears its peer's goodbye. */
  public boolean saysGoodbye() {
    return supports(Feature.ENDPOINT_CONNECT);
  }

  /** Returns the local address to listen on and connect to. */
  public InetAddress address() {
    return site.address();
  }

  /** Returns how many native objects exist, or 0 where they cannot be counted. */
  public long nativeObjects() {
    return site.nativeObjects();
  }

  /** Returns the device of the connecting side. */
  public synchronized Device client() {
    if (client == null) {
      client = open();
    }
    return client;
  }

  /** Returns the device of the accepting side, which has its own poller and domain. */
  public synchronized Device server() {
    if (server == null) {
      server = open();
    }
    return server;
  }

  /** Opens a further device. */
  public Device open() {
    return open(pollerOptions());
  }

  /** Opens a further device whose default poller has these options. */
  public Device open(PollerOptions poller) {
    var device = own(Device.open(deviceOptions().withPoller(poller)));
    assertThat(device.info().isSoftware()).isEqualTo(isSoftware());
    return device;
  }

  /** Returns the options that open this fabric's device. */
  public DeviceOptions deviceOptions() {
    return site.deviceOptions().withPoller(pollerOptions());
  }

  /** Returns whether the device cannot speak the protocol, having checked that it says so. */
  public boolean refuses(Protocol protocol) {
    if (supports(Feature.ENDPOINT_CONNECT)) {
      return false;
    }
    assertThatThrownBy(() -> bind(server(), ConnectionOptions.defaults().withProtocol(protocol)))
        .isInstanceOfSatisfying(
            RdmaException.class,
            e -> assertThat(e.kind()).isEqualTo(RdmaException.Kind.UNSUPPORTED))
        .hasMessageContaining(protocol.name());
    return true;
  }

  /** Listens on a free port. */
  public Acceptor bind(ProtectionDomain domain, ConnectionOptions options) {
    return own(Acceptor.bind(domain, new InetSocketAddress(address(), 0), options));
  }

  /** Connects {@link #client()} to {@link #server()} with default options. */
  public Pair connect() {
    return connect(QueuePairOptions.defaults());
  }

  /** Connects with the same options on both sides. */
  public Pair connect(QueuePairOptions both) {
    return connect(both, both);
  }

  /** Connects with different options on the two sides. */
  public Pair connect(QueuePairOptions clientOptions, QueuePairOptions serverOptions) {
    return connect(
        client(),
        ConnectionOptions.defaults().withQueuePair(clientOptions),
        server(),
        ConnectionOptions.defaults().withQueuePair(serverOptions));
  }

  /** Connects any two domains, through an acceptor that is closed afterwards. */
  public Pair connect(
      ProtectionDomain clientDomain,
      ConnectionOptions clientOptions,
      ProtectionDomain serverDomain,
      ConnectionOptions serverOptions) {
    try (var acceptor = bind(serverDomain, serverOptions)) {
      return connect(clientDomain, clientOptions, acceptor);
    }
  }

  /** Makes one more connection to an acceptor. */
  public Pair connect(ProtectionDomain domain, ConnectionOptions options, Acceptor acceptor) {
    var connecting = own(await(Connector.to(domain, acceptor.localAddress(), options).connect()));
    var accepted = own(await(acceptor.accept()));
    assertThat(connecting.connection().path()).isEqualTo(path);
    assertThat(accepted.connection().path()).isEqualTo(path);
    return new Pair(connecting, accepted);
  }

  /** Closes the resource with the fabric, last first. */
  public <T extends AutoCloseable> T own(T resource) {
    owned.push(resource);
    return resource;
  }

  /** Closes everything, and fails if that throws or hangs. */
  @Override
  public void close() {
    await(CompletableFuture.runAsync(this::closeOwned, Thread.ofPlatform().daemon()::start));
    site.check();
  }

  private void closeOwned() {
    var failure = new AssertionError("closing failed");
    for (var resource = owned.poll(); resource != null; resource = owned.poll()) {
      try {
        resource.close();
      } catch (Exception e) {
        failure.addSuppressed(e);
      }
    }
    if (failure.getSuppressed().length > 0) {
      throw failure;
    }
  }

  @Override
  public String toString() {
    return name;
  }
}
