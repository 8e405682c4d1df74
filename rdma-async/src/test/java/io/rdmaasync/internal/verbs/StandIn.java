package io.rdmaasync.internal.verbs;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.inBackground;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.DeviceOptions;
import io.rdmaasync.ProtectionDomain;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.conformance.Fabric.Pair;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Steers the stand-in libibverbs; its {@code control.c} lists the commands. As an extension it
 * starts each test with one RoCE device, and afterwards checks that no native object is left and no
 * rule of verbs was broken.
 */
public final class StandIn implements BeforeEachCallback, AfterEachCallback {
  private static final SymbolLookup LIBRARY =
      SymbolLookup.libraryLookup("libibverbs.so.1", Arena.global());
  private static final MethodHandle DO =
      function("standin_do", FunctionDescriptor.of(ValueLayout.JAVA_BOOLEAN, ADDRESS));
  private static final MethodHandle GET =
      function("standin_get", FunctionDescriptor.of(JAVA_LONG, ADDRESS, JAVA_LONG));
  private static final MethodHandle VIOLATIONS =
      function("standin_violations", FunctionDescriptor.of(ADDRESS));

  private final Deque<Device> devices = new ConcurrentLinkedDeque<>();
  private long baseline;

  @Override
  public void beforeEach(ExtensionContext context) {
    begin();
  }

  @Override
  public void afterEach(ExtensionContext context) {
    end();
  }

  /** Starts afresh. What earlier tests have left behind does not count against this one. */
  public void begin() {
    tell("reset", "set strict 1");
    baseline = get("live_objects");
  }

  /** Closes the devices that it opened, and checks how the stand-in was used. */
  public void end() {
    await(inBackground(() -> devices.forEach(Device::close)));
    devices.clear();
    assertThat(((MemorySegment) call(VIOLATIONS)).reinterpret(4096).getString(0)).isEmpty();
    assertThat(get("live_objects")).as("native objects").isEqualTo(baseline);
    assertThat(get("events_acknowledged")).isEqualTo(get("events_taken"));
    tell("reset");
  }

  /** Runs commands. */
  public void tell(String... commands) {
    for (String command : commands) {
      try (var arena = Arena.ofConfined()) {
        assertThat(call(DO, arena.allocateFrom(command))).as(command).isEqualTo(true);
      }
    }
  }

  /** Turns the first device into a card of this kind. */
  public void play(Personality card) {
    String loopback = String.valueOf(loopbackIndex());
    card.commands.forEach(command -> tell(command.replace("LO", loopback)));
  }

  public static int loopbackIndex() {
    try {
      return NetworkInterface.getByName("lo").getIndex();
    } catch (SocketException e) {
      throw new AssertionError(e);
    }
  }

  /** Makes the next call of a function fail. */
  public void failNext(String function, int errno) {
    tell("fail " + function + " " + errno + " 0 1");
  }

  /** Turns the first port of a device into an InfiniBand port in a subnet. */
  public void infiniBand(int device, int lid, String subnet) {
    tell(
        "port %d 1 infiniband 1".formatted(device),
        "port %d 1 lid %d".formatted(device, lid),
        "gid %d 1 0 %s::%x 0 0".formatted(device, subnet, lid),
        "gid %d 1 1 %s:: 0 0".formatted(device, subnet));
  }

  public long get(String figure) {
    return get(figure, 0);
  }

  public long get(String figure, QueuePair queuePair) {
    return get(figure, number(queuePair));
  }

  public long get(String figure, long number) {
    try (var arena = Arena.ofConfined()) {
      long value = (long) call(GET, arena.allocateFrom(figure), number);
      assertThat(value).as("the figure %s", figure).isNotNegative();
      return value;
    }
  }

  public static int number(QueuePair queuePair) {
    return queuePair.connection().local().queuePairNumber();
  }

  /** Opens the best port, and closes it after the test. */
  public Device open() {
    return open(DeviceOptions.defaults());
  }

  public Device open(String name) {
    return open(DeviceOptions.defaults().withName(name));
  }

  public Device open(DeviceOptions options) {
    Device device = Device.open(options);
    devices.add(device);
    return device;
  }

  /** Connects two queue pairs of one domain by hand. */
  public static Pair pair(ProtectionDomain domain) {
    return pair(domain, QueuePairOptions.defaults());
  }

  public static Pair pair(ProtectionDomain domain, QueuePairOptions options) {
    return join(domain.createQueuePair(options), domain.createQueuePair(options));
  }

  /** Connects two devices through an acceptor on loopback. */
  public static Pair connect(
      Device client,
      ConnectionOptions clientOptions,
      Device server,
      ConnectionOptions serverOptions) {
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (Acceptor acceptor = Acceptor.bind(server, address, serverOptions)) {
      var connector = Connector.to(client, acceptor.localAddress(), clientOptions);
      return new Pair(await(connector.connect()), await(acceptor.accept()));
    }
  }

  public static Pair join(QueuePair client, QueuePair server) {
    await(client.connect(server.endpoint()));
    await(server.connect(client.endpoint()));
    return new Pair(client, server);
  }

  private static MethodHandle function(String name, FunctionDescriptor descriptor) {
    return Linker.nativeLinker().downcallHandle(LIBRARY.findOrThrow(name), descriptor);
  }

  private static Object call(MethodHandle function, Object... arguments) {
    try {
      return function.invokeWithArguments(arguments);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }
}
