package io.rdmaasync.tools.rperf;

import io.rdmaasync.Acceptor;
import io.rdmaasync.Admission;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.ConnectionRequest;
import io.rdmaasync.Device;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException;
import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.Sizes;
import io.rdmaasync.tools.cli.Tasks;
import io.rdmaasync.tools.cli.TextFormat;
import io.rdmaasync.tools.measure.Machine;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.report.Key;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** rperf's server. It accepts many probes at once, and discards what they send. */
final class Agent implements AutoCloseable {
  private static final int MAX_CONNECTIONS = 1024;

  private final ReceiveSink sink;
  private final Console console;
  private final Acceptor acceptor;
  private final CompletableFuture<Void> accepting;
  private final long memoryBudget = Machine.availableBytes() / 2;
  private final AtomicLong memoryHeld = new AtomicLong();
  private final AtomicInteger open = new AtomicInteger();
  private final AtomicLong connections = new AtomicLong();

  Agent(Device device, InetSocketAddress address, ReceiveSink sink, Console console) {
    this.sink = sink;
    this.console = console;
    var options =
        ConnectionOptions.defaults()
            .withAdmission(request -> CompletableFuture.completedFuture(admit(request)));
    acceptor = Acceptor.bind(device, address, options);
    accepting = Tasks.start(Thread.ofVirtual(), this::acceptAll);
  }

  InetSocketAddress address() {
    return acceptor.localAddress();
  }

  /** Returns a future that fails when the agent can take no more probes, and never succeeds. */
  CompletableFuture<Void> accepting() {
    return accepting;
  }

  Fields describe() {
    return new Fields()
        .put("connections", connections.get())
        .put(Key.MESSAGES, sink.messages())
        .put(Key.BYTES, sink.bytes());
  }

  private Admission admit(ConnectionRequest request) {
    ProbeHello hello = ProbeHello.fromBytes(request.userData()).orElse(null);
    if (hello == null) {
      return Admission.reject("this is an rperf agent; use the same command and version");
    }
    if (open.get() >= MAX_CONNECTIONS || memoryHeld.get() + hello.messageBytes() > memoryBudget) {
      return Admission.reject(
          "the agent is full: it takes %s connections and %s of buffers"
              .formatted(TextFormat.count(MAX_CONNECTIONS), Sizes.rounded((double) memoryBudget)));
    }
    return Admission.accept()
        .withQueuePair(sink.options(hello.path()))
        .withBeforeConnect(queuePair -> serve(queuePair, hello.messageBytes()));
  }

  private void serve(QueuePair queuePair, long messageBytes) {
    open.incrementAndGet();
    memoryHeld.addAndGet(messageBytes);
    var _ =
        queuePair
            .closed()
            .thenRun(
                () -> {
                  open.decrementAndGet();
                  memoryHeld.addAndGet(-messageBytes);
                });
    sink.serve(queuePair, messageBytes);
  }

  private Void acceptAll() {
    while (true) {
      QueuePair queuePair = acceptor.accept().join();
      connections.incrementAndGet();
      String probe =
          "The probe at "
              + queuePair.connection().peerAddress().map(TextFormat::address).orElse("?");
      console.note(probe + " has connected");
      var _ = queuePair.closed().thenAcceptAsync(reason -> noteClosed(probe, reason));
    }
  }

  private void noteClosed(String probe, RdmaException reason) {
    if (reason.kind() == RdmaException.Kind.PEER_CLOSED) {
      console.note(probe + " has left");
    } else if (reason.kind() != RdmaException.Kind.CLOSED) {
      console.note(probe + " is gone: " + reason.getMessage());
    }
  }

  /** Stops listening. The connections end with the device. */
  @Override
  public void close() {
    acceptor.close();
  }
}
