package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Bytes.bytesOf;
import static io.rdmaasync.conformance.Bytes.regionOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Endpoint;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import java.util.ArrayDeque;
import java.util.HexFormat;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** A plain queue pair that plays the peer of a channel or stream, one frame at a time. */
final class FramePeer implements AutoCloseable {
  private static final int RECEIVES = 24;
  private static final int RECEIVE_BYTES = 1088;

  private final Fabric fabric = Fabric.named("in-process");
  private final Queue<Supplier<String>> frames = new ArrayDeque<>();
  private QueuePair own;

  /** Returns a new queue pair with these options, whose peer this is from now on. */
  QueuePair connectTo(QueuePairOptions options) {
    QueuePair other = fabric.own(fabric.server().createQueuePair(options));
    own = fabric.own(fabric.client().createQueuePair());
    frames.clear();
    var memory = fabric.own(fabric.client().allocate(RECEIVES * RECEIVE_BYTES));
    for (long i = 0; i < RECEIVES; i++) {
      var buffer = memory.slice(i * RECEIVE_BYTES, RECEIVE_BYTES);
      var receive = own.recv(buffer);
      frames.add(() -> HexFormat.of().formatHex(bytesOf(buffer.slice(0, await(receive).length()))));
    }
    Endpoint endpoint = other.endpoint();
    awaitAll(List.of(other.connect(own.endpoint()), own.connect(endpoint)));
    return other;
  }

  CompletableFuture<Void> send(String hex) {
    return send(HexFormat.of().parseHex(hex.replace(" ", "")));
  }

  CompletableFuture<Void> send(byte[] frame) {
    return own.send(
        frame.length == 0 ? LocalMemory.empty() : fabric.own(regionOf(fabric.client(), frame)));
  }

  void sendWithImmediate() {
    own.sendWithImmediate(LocalMemory.empty(), 1);
  }

  void expect(String hex) {
    assertThat(frames.remove().get()).isEqualTo(hex.replace(" ", ""));
  }

  @Override
  public void close() {
    fabric.close();
  }
}
