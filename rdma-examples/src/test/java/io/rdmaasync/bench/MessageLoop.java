package io.rdmaasync.bench;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.QueuePair;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * 64-byte messages between two devices of this process, with one virtual thread on each. Prints the
 * messages, or the round trips, of one second.
 *
 * <p>Arguments: {@code raw} or {@code channel}; {@code echo} or {@code stream}; seconds.
 */
public final class MessageLoop {
  private static final Duration WARM_UP = Duration.ofSeconds(3);
  private static final int BYTES = 64;
  private static final int IN_FLIGHT = 128;

  private static final AtomicLong RECEIVED = new AtomicLong();

  /** One end of the connection. */
  private record End(Supplier<CompletableFuture<?>> send, Runnable receive) {}

  private MessageLoop() {}

  public static void main(String[] args) throws InterruptedException {
    boolean channel = args[0].equals("channel");
    var options = ConnectionOptions.defaults();
    options = channel ? options.withMessageChannel() : options;
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    var acceptor = Acceptor.bind(Device.open(), address, options);
    QueuePair near = Connector.to(Device.open(), acceptor.localAddress(), options).connect().join();
    QueuePair far = acceptor.accept().join();
    End client = channel ? end(near.channel()) : end(near);
    End server = channel ? end(far.channel()) : end(far);

    if (args[1].equals("echo")) {
      Thread.startVirtualThread(() -> ask(client));
      Thread.startVirtualThread(() -> receive(server, true));
    } else {
      Thread.startVirtualThread(() -> stream(client));
      Thread.startVirtualThread(() -> receive(server, false));
    }
    Thread.sleep(WARM_UP);
    long before = RECEIVED.get();
    long start = System.nanoTime();
    Thread.sleep((long) (Double.parseDouble(args[2]) * 1000));
    System.out.println((RECEIVED.get() - before) * 1e9 / (System.nanoTime() - start));
    acceptor.close();
  }

  private static End end(MessageChannel channel) {
    byte[] message = new byte[BYTES];
    return new End(() -> channel.send(message), () -> channel.recv().join());
  }

  private static End end(QueuePair queuePair) {
    MemorySlice source = queuePair.domain().allocate(BYTES);
    MemorySlice target = queuePair.domain().allocate(BYTES);
    var posted = new ArrayDeque<CompletableFuture<?>>();
    for (int i = 0; i < 2 * IN_FLIGHT; i++) {
      posted.add(queuePair.recv(target));
    }
    return new End(
        () -> queuePair.send(source),
        () -> {
          posted.remove().join();
          posted.add(queuePair.recv(target));
        });
  }

  private static void ask(End client) {
    while (true) {
      CompletableFuture<?> sent = client.send().get();
      client.receive().run();
      sent.join();
    }
  }

  private static void stream(End client) {
    var window = new CompletableFuture<?>[IN_FLIGHT];
    Arrays.fill(window, CompletableFuture.completedFuture(null));
    for (int i = 0; ; i = (i + 1) % IN_FLIGHT) {
      window[i].join();
      window[i] = client.send().get();
    }
  }

  private static void receive(End server, boolean answer) {
    CompletableFuture<?> lastAnswer = CompletableFuture.completedFuture(null);
    for (long count = 1; ; count++) {
      server.receive().run();
      if (answer) {
        lastAnswer.join();
        lastAnswer = server.send().get();
      }
      RECEIVED.setRelease(count);
    }
  }
}
