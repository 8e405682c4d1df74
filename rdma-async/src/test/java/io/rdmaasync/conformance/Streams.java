package io.rdmaasync.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ByteStream;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.conformance.Fabric.Pair;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** The two byte streams of a connection on which a send before its receive is fatal. */
public record Streams(ByteStream client, ByteStream server) {
  /** The smallest buffers, so that little data reaches every limit. */
  public static final StreamOptions TINY =
      StreamOptions.defaults().withReceiveBufferBytes(64 << 10).withSendBufferBytes(64 << 10);

  /** The size of each write of {@link #writeForEver}. */
  static final int ENDLESS_WRITE_BYTES = 10_000;

  /** A step that uses a stream. */
  public interface Step {
    void run() throws IOException;
  }

  public static QueuePairOptions options(StreamOptions stream) {
    return QueuePairOptions.defaults().withRnrRetryCount(0).withByteStream(stream);
  }

  public static Streams of(Pair pair) {
    return new Streams(pair.client().stream(), pair.server().stream());
  }

  public static Streams open(Fabric fabric) {
    return open(fabric, StreamOptions.defaults());
  }

  public static Streams open(Fabric fabric, StreamOptions both) {
    return of(fabric.connect(options(both)));
  }

  public List<ByteStream> both() {
    return List.of(client, server);
  }

  /** Moves data to the server until 64 KiB take only a frame or two. */
  public void growReceives() throws IOException {
    byte[] bytes = new byte[64 << 10];
    long deadline = System.nanoTime() + Await.PATIENCE.toNanos();
    for (int streak = 0; streak < 16; ) {
      assertThat(deadline - System.nanoTime()).as("the receives grow in time").isPositive();
      long before = server.queuePair().counters().operations();
      client.outputStream().write(bytes);
      server.inputStream().readNBytes(bytes, 0, bytes.length);
      streak = server.queuePair().counters().operations() - before <= 4 ? streak + 1 : 0;
    }
  }

  /** Writes until that fails. */
  public static void writeForEver(OutputStream out) throws IOException {
    byte[] bytes = new byte[ENDLESS_WRITE_BYTES];
    while (true) {
      out.write(bytes);
    }
  }

  /** Runs the step on a new virtual thread. */
  public static Future<Void> start(Step step) {
    return call(
        () -> {
          step.run();
          return null;
        });
  }

  /** Makes the call on a new virtual thread. */
  public static <T> Future<T> call(Callable<T> call) {
    var task = new FutureTask<>(call);
    Thread.startVirtualThread(task);
    return task;
  }
}
