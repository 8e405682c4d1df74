package io.rdmaasync.bench;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.Device;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.QueuePair;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;

/**
 * A {@link WarmProgram} that streams 64-byte messages over a message channel to a second process,
 * in shared memory, with one virtual thread at each end. Its rate is in messages a second. A turn
 * ends when the receiver has answered an empty message with its count.
 */
public final class ChannelStream {
  private static final int BYTES = 64;
  private static final int IN_FLIGHT = 128;
  private static final ConnectionOptions OPTIONS =
      ConnectionOptions.defaults().withMessageChannel();

  private ChannelStream() {}

  public static void main(String[] args) {
    InetAddress loopback = InetAddress.getLoopbackAddress();
    Device device = Device.software();
    int port =
        SecondProcess.listen(
            ChannelStream.class,
            args,
            () -> {
              var acceptor = Acceptor.bind(device, new InetSocketAddress(loopback, 0), OPTIONS);
              Thread.startVirtualThread(() -> count(acceptor.accept().join().channel()));
              return acceptor.localAddress().getPort();
            });
    QueuePair near =
        Connector.to(device, new InetSocketAddress(loopback, port), OPTIONS).connect().join();
    SharedMemoryRows.requireSharedMemory(near.connection().path());
    var threads = Executors.newVirtualThreadPerTaskExecutor();
    WarmProgram.serve(length -> threads.submit(() -> stream(near.channel(), length)).get());
  }

  private static double stream(MessageChannel channel, Duration length) {
    byte[] message = new byte[BYTES];
    var window = new CompletableFuture<?>[IN_FLIGHT];
    Arrays.fill(window, CompletableFuture.completedFuture(null));
    long start = System.nanoTime();
    while (System.nanoTime() - start < length.toNanos()) {
      sendAWindow(channel, message, window);
    }
    channel.send(new byte[0]).join();
    long arrived = ByteBuffer.wrap(channel.recv().join().orElseThrow()).getLong();
    return arrived * 1e9 / (System.nanoTime() - start);
  }

  private static void sendAWindow(
      MessageChannel channel, byte[] message, CompletableFuture<?>[] window) {
    for (int i = 0; i < window.length; i++) {
      window[i].join();
      window[i] = channel.send(message);
    }
  }

  private static void count(MessageChannel channel) {
    while (true) {
      long arrived = 0;
      while (channel.recv().join().orElseThrow().length > 0) {
        arrived++;
      }
      channel.send(ByteBuffer.allocate(Long.BYTES).putLong(arrived).array()).join();
    }
  }
}
