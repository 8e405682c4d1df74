package io.rdmaasync.shortage;

import static io.rdmaasync.shortage.Checks.check;
import static io.rdmaasync.shortage.Checks.soon;

import io.rdmaasync.ByteStream;
import io.rdmaasync.ConnectionOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;

/**
 * Writes numbered bytes while the heap fills up and empties. A call that runs out of heap is made
 * again, from the position that it left in its buffer. If a spell ends the connection, no byte may
 * be missing before that.
 */
final class StreamTraffic {
  private static final int PERIOD = 251;

  private static volatile boolean stop;
  private static volatile long received;

  private StreamTraffic() {}

  public static void main(String[] arguments) throws Exception {
    try (var device = Checks.open(true)) {
      var ends = Checks.connect(device, ConnectionOptions.defaults().withByteStream());
      var writer = new FutureTask<>(() -> write(ends.near().stream()));
      var reader = new FutureTask<>(() -> read(ends.far().stream()));
      Thread.ofPlatform().daemon().start(writer);
      Thread.ofPlatform().daemon().start(reader);
      for (int spell = 0; spell < 2; spell++) {
        long before = received;
        Checks.eventually(
            "bytes flow",
            () -> received > before + 2_000_000 || reader.isDone() || writer.isDone());
        Hog.fillHeap(200);
      }
      stop = true;
      try {
        long written = soon(writer);
        ends.near().stream().close();
        check(soon(reader) == written, "every byte arrived");
      } catch (ExecutionException | IOException e) {
        Checks.checkEndedByShortage(ends);
        Checks.eventually("the reader ends", reader::isDone);
        check(reader.exceptionNow() instanceof IOException, "the reader is told, and saw no gap");
      }
      Checks.connect(device, ConnectionOptions.defaults()).exchange();
    }
  }

  private static long write(ByteStream stream) throws IOException {
    var buffer = ByteBuffer.allocate(100 * PERIOD);
    for (int i = 0; i < buffer.capacity(); i++) {
      buffer.put(i, (byte) (i % PERIOD));
    }
    long total = 0;
    for (; !stop; total += buffer.capacity()) {
      for (buffer.clear(); buffer.hasRemaining(); ) {
        try {
          stream.write(buffer);
        } catch (OutOfMemoryError e) {
          LockSupport.parkNanos(1_000_000);
        }
      }
    }
    return total;
  }

  private static long read(ByteStream stream) throws IOException {
    var buffer = ByteBuffer.allocate(10_000);
    long total = 0;
    for (int count = 0; count >= 0; ) {
      try {
        count = stream.read(buffer.clear());
      } catch (OutOfMemoryError e) {
        LockSupport.parkNanos(1_000_000);
      }
      for (int i = 0; i < buffer.position(); i++) {
        check(buffer.get(i) == (byte) (total++ % PERIOD), "no byte is lost or doubled");
      }
      received = total;
    }
    return total;
  }
}
