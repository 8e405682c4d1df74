package io.rdmaasync.internal.frames;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.QueuePair;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Streams;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AfterProperty;

/**
 * One thread drives both ends as an event loop would, in a random order and with random buffers. It
 * acts only when a listener has told it to, so a lost event or a deadlock of credits stops it. A
 * frame that comes before its receive breaks the connection.
 */
class ListenerModelTest {
  private static final int BYTES = 300_000;

  private final Fabric fabric = Fabric.named("in-process");
  private final Semaphore events = new Semaphore(0);

  @AfterProperty
  void close() {
    fabric.close();
  }

  @Property(tries = 60, seed = "20261229", shrinking = ShrinkingMode.OFF)
  void everyByteArrivesInOrderAndNoEventIsLost(@ForAll long seed) throws Exception {
    var random = new SplittableRandom(seed);
    var pair = fabric.connect(options(random), options(random));
    var client = new End(pair.client(), random);
    var server = new End(pair.server(), random);

    while (!client.readAll || !server.readAll) {
      events.drainPermits();
      // An end is often left alone, so that its peer runs into every limit.
      End favoured = random.nextBoolean() ? client : server;
      boolean reads = random.nextBoolean();
      boolean acted = false;
      for (int i = random.nextInt(20); i > 0; i--) {
        acted |= reads ? favoured.read() : favoured.write();
      }
      if (!(acted || client.write() || server.write() || client.read() || server.read())) {
        assertThat(events.tryAcquire(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
      }
    }

    assertSame(client.received.array(), server.toSend.array());
    assertSame(server.received.array(), client.toSend.array());
    for (End end : List.of(client, server)) {
      await(end.stream.close(PATIENCE));
    }
  }

  private static QueuePairOptions options(SplittableRandom random) {
    var sizes =
        StreamOptions.defaults()
            .withReceiveBufferBytes(random.nextInt(64 << 10, (65 << 10) << random.nextInt(5)))
            .withSendBufferBytes(random.nextInt(64 << 10, (65 << 10) << random.nextInt(4)));
    return Streams.options(sizes)
        .withReceiveDepth(1 << random.nextInt(8))
        .withSendDepth(1 << random.nextInt(8));
  }

  private final class End implements NonBlockingStream.Listener {
    final NonBlockingStream stream;
    final ByteBuffer toSend;
    final ByteBuffer received = ByteBuffer.allocate(BYTES);
    boolean readAll;

    private final SplittableRandom random;
    private final AtomicBoolean readable = new AtomicBoolean();
    private final AtomicBoolean writable = new AtomicBoolean();
    private volatile boolean ended;

    End(QueuePair queuePair, SplittableRandom random) {
      this.random = random;
      toSend = ByteBuffer.wrap(pattern(random.nextLong(), BYTES));
      stream = NonBlockingStream.of(queuePair);
      stream.listen(this);
    }

    /** Returns whether an event allowed it to try. */
    boolean write() throws IOException {
      if (!toSend.hasRemaining() || !writable.getAndSet(false)) {
        return false;
      }
      int at = toSend.position();
      int first = size(toSend.remaining());
      int second = size(toSend.remaining() - first);
      var pieces = new ByteBuffer[] {toSend.slice(at, first), toSend.slice(at + first, second)};
      int count = (int) stream.write(pieces, 0, 2);
      toSend.position(at + count);
      if (!toSend.hasRemaining()) {
        stream.shutdownOutput();
      } else if (count == first + second) {
        writable.set(true);
      }
      return true;
    }

    boolean read() throws IOException {
      if (readAll || !(readable.getAndSet(false) || ended)) {
        return false;
      }
      var piece = ByteBuffer.allocate(1 + size(BYTES));
      readAll = stream.read(piece) < 0;
      received.put(piece.flip());
      if (stream.available() > 0) {
        readable.set(true);
      }
      return true;
    }

    private int size(int limit) {
      return Math.min(limit, random.nextInt(1 << random.nextInt(17)));
    }

    @Override
    public void onReadable() {
      readable.set(true);
      events.release();
    }

    @Override
    public void onWritable() {
      writable.set(true);
      events.release();
    }

    @Override
    public void onEndOfInput() {
      ended = true;
      events.release();
    }

    @Override
    public void onFailure(IOException cause) {
      onEndOfInput();
    }
  }
}
