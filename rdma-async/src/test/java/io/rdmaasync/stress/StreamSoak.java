package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.inBackground;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ByteStream;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.StreamOptions;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Streams;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;

/**
 * Byte streams that share two devices' pools. Bursts make their buffers grow, and pauses make them
 * shrink. Every byte depends on its stream and its place there, and every slab must be freed.
 */
final class StreamSoak {
  private static final int LINES = 3;
  private static final int PIECE_BYTES = 100_000;

  /** Long enough for a stream to give back what it has borrowed. */
  private static final long LONG_PAUSE_NANOS = 800_000_000;

  private final SplittableRandom seeds;
  private final Map<String, Long> counts = new ConcurrentSkipListMap<>();

  StreamSoak(long seed) {
    seeds = new SplittableRandom(seed);
  }

  Map<String, Long> counts() {
    return counts;
  }

  void run(Future<?> stop) {
    long[] lineSeeds = seeds.longs(LINES).toArray();
    try (var fabric = Fabric.named("tcp")) {
      var lines =
          LongStream.of(lineSeeds)
              .mapToObj(seed -> inBackground(() -> keepConversing(fabric, seed, stop)))
              .toArray(CompletableFuture<?>[]::new);
      // The first ends only when the soak stops, which may be long after any wait's patience.
      CompletableFuture.anyOf(lines).join();
      await(CompletableFuture.allOf(lines));
      for (var device : List.of(fabric.client(), fabric.server())) {
        until("the streams' slabs are free", () -> device.status().registeredBytes() == 0);
      }
    }
  }

  private void keepConversing(Fabric fabric, long seed, Future<?> stop) {
    var random = new SplittableRandom(seed);
    while (!stop.isDone()) {
      converse(fabric, random);
    }
  }

  private void converse(Fabric fabric, SplittableRandom random) {
    try (var acceptor = Acceptor.bind(fabric.server(), anyPort(fabric), options(random));
        var client =
            await(
                Connector.to(fabric.client(), acceptor.localAddress(), options(random)).connect());
        var server = await(acceptor.accept())) {
      long key = random.nextLong();
      boolean aborts = random.nextInt(4) == 0;
      var readersRandom = random.split();
      var reading = Streams.call(() -> read(server.stream(), key, readersRandom, aborts));
      long written = write(client.stream(), key, random);
      if (aborts) {
        client.stream().abort();
        assertThat(await(reading)).isLessThanOrEqualTo(written);
      } else {
        client.stream().close();
        assertThat(await(reading)).isEqualTo(written);
      }
      count(aborts ? "aborted" : "closed", 1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static InetSocketAddress anyPort(Fabric fabric) {
    return new InetSocketAddress(fabric.address(), 0);
  }

  private static ConnectionOptions options(SplittableRandom random) {
    var stream = StreamOptions.defaults();
    if (random.nextInt(3) == 0) {
      stream =
          stream
              .withReceiveBufferBytes(random.nextInt(64 << 10, 2 << 20))
              .withSendBufferBytes(random.nextInt(64 << 10, 1 << 20));
    }
    return ConnectionOptions.defaults().withByteStream(stream);
  }

  private long write(ByteStream stream, long key, SplittableRandom random) throws IOException {
    byte[] piece = new byte[PIECE_BYTES];
    long written = 0;
    for (int bursts = random.nextInt(1, 5); bursts > 0; bursts--) {
      int most = random.nextBoolean() ? PIECE_BYTES : 2000;
      long before = operations(stream);
      long start = written;
      for (int writes = random.nextInt(1, 60); writes > 0; writes--) {
        int length = random.nextInt(1, most);
        for (int i = 0; i < length; i++) {
          piece[i] = byteAt(key, written++);
        }
        stream.outputStream().write(piece, 0, length);
      }
      boolean pausesLong = random.nextBoolean();
      LockSupport.parkNanos(LONG_PAUSE_NANOS / 8);
      long afterBurst = operations(stream);
      // The connection's own buffers take 1 KiB at a time, and are given back with updates.
      boolean grew = written - start > 8192 * (afterBurst - before) && afterBurst > before;
      count("grown", grew ? 1 : 0);
      if (pausesLong) {
        LockSupport.parkNanos(LONG_PAUSE_NANOS);
        boolean sentAll = stream.queuePair().counters().waitingBytes() == 0;
        count("shrunk", grew && sentAll && operations(stream) >= afterBurst + 16 ? 1 : 0);
      }
    }
    return written;
  }

  private static long operations(ByteStream stream) {
    return stream.queuePair().counters().operations();
  }

  private long read(ByteStream stream, long key, SplittableRandom random, boolean endsInReset)
      throws IOException {
    byte[] piece = new byte[PIECE_BYTES];
    long read = 0;
    try {
      for (int length;
          (length = stream.inputStream().read(piece, 0, random.nextInt(1, PIECE_BYTES))) >= 0; ) {
        for (int i = 0; i < length; i++) {
          if (piece[i] != byteAt(key, read++)) {
            throw new AssertionError("byte " + (read - 1) + " of the " + stream + " is wrong");
          }
        }
        if (random.nextInt(200) == 0) {
          LockSupport.parkNanos(random.nextLong(LONG_PAUSE_NANOS));
        }
      }
      assertThat(endsInReset).as("an aborted stream has ended cleanly").isFalse();
    } catch (SocketException e) {
      if (!endsInReset) {
        throw e;
      }
    }
    count("bytes", read);
    return read;
  }

  private static byte byteAt(long key, long offset) {
    return (byte) (((key + offset) * 0x9E3779B97F4A7C15L) >>> 56);
  }

  private void count(String what, long more) {
    if (more > 0) {
      counts.merge(what, more, Long::sum);
    }
  }
}
