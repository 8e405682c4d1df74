package io.rdmaasync.stress;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.setWord;
import static io.rdmaasync.conformance.Bytes.word;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.Acceptor;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.MemorySlice;
import io.rdmaasync.QueuePair;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.testing.Jvm;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToLongFunction;

/**
 * Many connections to one acceptor, or many threads on one queue pair, with both ends in this
 * process and TCP between them; or {@link ManyChannels}. Prints the median time and the memory of
 * each size.
 */
final class Scale {
  private static final int CONNECTING_AT_ONCE = 50;
  private static final int RECEIVES = 256;

  private record Cost(long nanos, long cpuNanos, long bytes) {}

  private final long emptyBytes = bytesHeld();
  private long start = System.nanoTime();
  private long cpuStart = cpuNanos();
  private long peakBytes;

  private Scale() {}

  /** Returns the command that runs {@link #main} with a heap of 512 MiB. */
  static ProcessBuilder inChild(String... arguments) {
    ProcessBuilder child = Jvm.of(Scale.class.getName(), arguments).redirectErrorStream(true);
    child.command().replaceAll(word -> word.startsWith("-Xmx") ? "-Xmx512m" : word);
    return child;
  }

  /** Takes the number of runs, then sizes such as {@code connections=100} or {@code threads=10}. */
  public static void main(String[] arguments) {
    int runs = Integer.parseInt(arguments[0]);
    List<String> sizes = List.of(arguments).subList(1, arguments.length);
    // Interleaved, so that a warming JIT and a busy machine affect all sizes alike.
    var rounds = new ArrayList<List<Cost>>();
    for (int run = 0; run < runs; run++) {
      rounds.add(sizes.stream().map(size -> new Scale().measure(size)).toList());
    }
    for (int i = 0; i < sizes.size(); i++) {
      int index = i;
      List<Cost> costs = rounds.stream().map(round -> round.get(index)).toList();
      System.out.printf(
          Locale.ROOT,
          "%-18s %6d ms %6d ms of CPU %7d KiB%n",
          sizes.get(i),
          median(costs, Cost::nanos) / 1_000_000,
          median(costs, Cost::cpuNanos) / 1_000_000,
          median(costs, Cost::bytes) >> 10);
    }
  }

  private static long median(List<Cost> costs, ToLongFunction<Cost> part) {
    return costs.stream().mapToLong(part).sorted().toArray()[costs.size() / 2];
  }

  private Cost measure(String size) {
    int count = Integer.parseInt(size.substring(size.indexOf('=') + 1));
    try (var fabric = Fabric.named(size.startsWith("channels=") ? "in-process" : "tcp")) {
      if (size.startsWith("connections=")) {
        connections(fabric, count);
      } else if (size.startsWith("channels=")) {
        ManyChannels.hold(fabric, count, () -> notePeak(registeredBytes(fabric)));
      } else {
        threads(fabric, count);
      }
    }
    return new Cost(System.nanoTime() - start, cpuNanos() - cpuStart, peakBytes - emptyBytes);
  }

  /** Connects them all, and only then has each ask the server a question. */
  private void connections(Fabric fabric, int count) {
    var options = ConnectionOptions.defaults().withLivenessTimeout(Duration.ofMinutes(1));
    Acceptor acceptor = fabric.bind(fabric.server(), options);
    var connector = Connector.to(fabric.client(), acceptor.localAddress(), options);
    var questions = fabric.own(fabric.client().allocate(16L * count));
    var answers = fabric.own(fabric.server().allocate(8L * count));
    var clients = new QueuePair[count];
    var servers = new QueuePair[count];
    Await.inParallel(
        CONNECTING_AT_ONCE,
        first -> {
          for (int i = first; i < count; i += CONNECTING_AT_ONCE) {
            clients[i] = fabric.own(await(connector.connect()));
            QueuePair server = fabric.own(await(acceptor.accept()));
            servers[i] = server;
            MemorySlice answer = answers.slice(8L * i, 8);
            var _ = server.recv(answer).thenCompose(_ -> server.send(answer));
          }
        });
    Await.inParallel(
        count,
        i -> {
          setWord(questions, 2L * i, i + 1);
          var answer = clients[i].recv(questions.slice(16L * i + 8, 8));
          await(clients[i].send(questions.slice(16L * i, 8)));
          await(answer);
          assertThat(word(questions, 2L * i + 1)).isEqualTo(i + 1);
        });
    notePeak(0);
    assertThat(servers).noneMatch(server -> server.closed().isDone());
  }

  /** Has them all blocked in a send before the peer posts its first receive. */
  private void threads(Fabric fabric, int count) {
    var pair = fabric.connect();
    var source = fabric.own(fabric.client().allocate(8L * count));
    var target = fabric.own(fabric.server().allocate(8L * RECEIVES));
    var succeeded = new AtomicInteger();
    for (int i = 0; i < count; i++) {
      int number = i;
      Thread.startVirtualThread(
          () -> {
            setWord(source, number, number);
            pair.client().send(source.slice(8L * number, 8)).join();
            succeeded.incrementAndGet();
          });
    }
    until(
        "every thread has sent",
        () ->
            pair.client().counters().sendsInFlight() + pair.client().counters().backlog() == count);
    notePeak(0);

    var seen = new BitSet();
    var posted = new ArrayDeque<CompletableFuture<?>>();
    for (int i = 0; i < count + RECEIVES; i++) {
      if (i >= RECEIVES) {
        await(posted.remove());
        seen.set((int) word(target, i % RECEIVES));
      }
      if (i < count) {
        posted.add(pair.server().recv(target.slice(8L * (i % RECEIVES), 8)));
      }
    }
    assertThat(seen.nextClearBit(0)).isEqualTo(count);
    until("every thread has returned", () -> succeeded.get() == count);
  }

  private void notePeak(long registeredBytes) {
    long paused = System.nanoTime();
    long cpuPaused = cpuNanos();
    peakBytes = bytesHeld() + registeredBytes;
    cpuStart += cpuNanos() - cpuPaused;
    start += System.nanoTime() - paused;
  }

  private static long registeredBytes(Fabric fabric) {
    return fabric.client().status().registeredBytes() + fabric.server().status().registeredBytes();
  }

  private static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  private static long bytesHeld() {
    var footprint = Footprint.now(() -> 0);
    return footprint.heap() + footprint.direct();
  }
}
