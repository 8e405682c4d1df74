package io.rdmaasync.tools.rperf;

import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.CqPoller;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.MemoryOptions;
import io.rdmaasync.PollerOptions;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.peer.ClientConnector;
import io.rdmaasync.tools.peer.ConnectionPlan;
import io.rdmaasync.tools.peer.LocalConnection;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * Creates and owns a probe's queue pairs and buffers. The timed queue pairs share one poller, and
 * all others use a second, so that handling a receive or a background send delays no sample.
 */
final class ProbeResources implements AutoCloseable {
  private static final Duration SHUTDOWN_TIMEOUT = Duration.ofSeconds(5);
  private static final Duration STALL_TIMEOUT = Duration.ofSeconds(60);

  private final Device device;
  private final ConnectionPlan plan;
  private final QueuePairOptions path;
  private final int sendDepth;
  private final Console console;
  private final CqPoller timing;
  private final CqPoller others;
  private final List<QueuePair> toAgent = new ArrayList<>();
  private final Deque<Runnable> closers = new ArrayDeque<>();

  ProbeResources(
      Device device, ConnectionPlan plan, QueuePairOptions path, int sendDepth, Console console) {
    this.device = device;
    this.plan = plan;
    this.path = path.withReceiveDepth(1).withMaxSlices(1).withStallTimeout(STALL_TIMEOUT);
    this.sendDepth = sendDepth;
    this.console = console;
    timing = spins() ? poller(PollerOptions.Idle.SPIN) : device.poller();
    others = poller(PollerOptions.Idle.SLEEP);
  }

  /** Returns whether the timing poller has a core to itself, and so never needs waking. */
  boolean spins() {
    return !device.info().isSoftware() && Runtime.getRuntime().availableProcessors() >= 4;
  }

  QueuePair wire(long messageBytes) {
    return connectToAgent(on(timing, path.withSendDepth(sendDepth)), messageBytes);
  }

  QueuePair stream(long messageBytes) {
    return connectToAgent(on(others, path.withSendDepth(BackgroundStreams.DEPTH)), messageBytes);
  }

  /** Returns a queue pair like the wire's, whose peer is on the same port and in this process. */
  QueuePair loopback(QueuePair wire, ReceiveSink sink, long messageBytes) {
    var alike = path.withMtu(wire.connection().mtu());
    var link =
        LocalConnection.connect(
            device,
            on(timing, alike.withSendDepth(sendDepth)),
            device,
            on(others, sink.options(alike)));
    closers.push(link::close);
    sink.serve(link.far(), messageBytes);
    return link.near();
  }

  LocalMemory message(long bytes, MemoryOptions memory) {
    var region = device.allocate(Math.max(1, bytes), memory);
    closers.push(region::close);
    return region.slice(0, bytes);
  }

  /** Shuts the connections to the agent down. The measurement is valid even if that fails. */
  @Override
  public void close() {
    Tasks.all(toAgent.stream().map(queuePair -> queuePair.shutdown(SHUTDOWN_TIMEOUT)).toList())
        .exceptionally(_ -> List.of())
        .join();
    closers.forEach(Runnable::run);
  }

  private QueuePair connectToAgent(QueuePairOptions options, long messageBytes) {
    var connection =
        ConnectionOptions.defaults()
            .withQueuePair(options)
            .withUserData(ProbeHello.of(messageBytes, path).toBytes());
    toAgent.add(ClientConnector.connect(device, plan, connection, console));
    return toAgent.getLast();
  }

  private CqPoller poller(PollerOptions.Idle idle) {
    var poller = device.createPoller(PollerOptions.defaults().withIdle(idle));
    closers.push(poller::close);
    return poller;
  }

  private QueuePairOptions on(CqPoller poller, QueuePairOptions options) {
    var queue = poller.createCompletionQueue(options.sendDepth());
    var receiveQueue = poller.createCompletionQueue(options.receiveDepth());
    closers.push(queue::close);
    closers.push(receiveQueue::close);
    return options.withSendCompletionQueue(queue).withReceiveCompletionQueue(receiveQueue);
  }
}
