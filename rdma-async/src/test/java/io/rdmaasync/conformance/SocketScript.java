package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/**
 * Random writes, reads, pauses, interrupts, half-closes and closes for both ends of a connection.
 * Each end has a thread that writes and one that reads. {@code -Drdma.seed} picks other scripts.
 */
public record SocketScript(long seed, Part near, Part far) {
  private static final byte[] DATA = Bytes.pattern(7, 3 << 20);

  /** One end of a connection of any kind. */
  public interface End {
    /** Returns once the bytes count as written. If {@code waits}, that is once they succeeded. */
    void write(byte[] bytes, boolean waits) throws IOException;

    /** Returns some bytes, or null at a clean end. */
    byte[] read(int wanted) throws IOException;

    void shutdownOutput() throws IOException;

    void close() throws IOException;

    /** Returns whether an interrupt of a virtual thread that waits to read closes this end. */
    boolean closesOnInterrupt();
  }

  enum Action {
    TRANSFER,
    TRANSFER_AND_WAIT,
    PAUSE,
    INTERRUPT
  }

  record Step(Action action, int amount) {
    @Override
    public String toString() {
      return action + " " + amount;
    }
  }

  /** What one end does. After its writes it closes, or else half-closes and reads to the end. */
  record Part(boolean virtual, List<Step> writes, List<Step> reads, boolean closesEarly) {
    static Part random(SplittableRandom random, int maxWrite) {
      return new Part(
          random.nextBoolean(),
          steps(random, random.nextInt(4) == 0 ? 0 : 8, maxWrite),
          steps(random, 5, 40_000),
          random.nextInt(3) == 0);
    }

    private static List<Step> steps(SplittableRandom random, int most, int maxBytes) {
      var steps = new ArrayList<Step>();
      for (int left = random.nextInt(most + 1); left > 0; left--) {
        int bytes = 1 + random.nextInt(maxBytes >> (random.nextBoolean() ? 0 : random.nextInt(14)));
        steps.add(
            switch (random.nextInt(10)) {
              case 0 -> new Step(Action.INTERRUPT, random.nextInt(5));
              case 1, 2 -> new Step(Action.PAUSE, random.nextInt(20));
              case 3, 4 -> new Step(Action.TRANSFER_AND_WAIT, bytes);
              default -> new Step(Action.TRANSFER, bytes);
            });
      }
      return steps;
    }

    boolean isInterruptedReading(End end) {
      return virtual
          && end.closesOnInterrupt()
          && reads.stream().anyMatch(step -> step.action == Action.INTERRUPT);
    }
  }

  /** The sizes that the stream had after each write that was begun, and how much was written. */
  record Written(List<Integer> boundaries, int bytes) {}

  record Read(int bytes, boolean endedCleanly) {}

  /**
   * What became of one direction.
   *
   * @param readToTheEnd whether nothing closed the reader's own end under it
   * @param writtenToTheEnd whether nothing closed the writer's own end under it
   */
  record Direction(Written written, Read read, boolean readToTheEnd, boolean writtenToTheEnd) {}

  /** What became of both directions. */
  public static final class Outcome {
    private final List<Direction> directions;

    private Outcome(Direction out, Direction back) {
      directions = List.of(out, back);
    }
  }

  /** Returns scripts, and prints how to get the same again. */
  public static List<SocketScript> some(Fabric fabric) {
    long first = Long.getLong("rdma.seed", 20261231);
    int count = Integer.getInteger("rdma.rounds", fabric.scale(30, 6));
    System.out.printf(
        "Socket scripts on %s: -Drdma.seed=%d -Drdma.rounds=%d%n", fabric, first, count);
    return LongStream.range(first, first + count).mapToObj(SocketScript::of).toList();
  }

  private static SocketScript of(long seed) {
    var random = new SplittableRandom(seed);
    return new SocketScript(seed, Part.random(random, 300_000), Part.random(random, 300_000));
  }

  /** Runs the script, and closes both ends. */
  public Outcome run(End nearEnd, End farEnd) {
    var nearWrote = start(near, () -> write(near, nearEnd));
    var farWrote = start(far, () -> write(far, farEnd));
    var nearRead = start(near, () -> read(near, nearEnd));
    var farRead = start(far, () -> read(far, farEnd));
    boolean nearStays = !near.isInterruptedReading(nearEnd);
    boolean farStays = !far.isInterruptedReading(farEnd);
    var outcome =
        new Outcome(
            new Direction(
                await(nearWrote), await(farRead), farStays && !far.closesEarly, nearStays),
            new Direction(
                await(farWrote), await(nearRead), nearStays && !near.closesEarly, farStays));
    succeeds(nearEnd::close);
    succeeds(farEnd::close);
    return outcome;
  }

  /** Checks that ours delivered all that was written, and so all that the sockets did. */
  public void assertDeliversAsMuch(Outcome ours, Outcome sockets) {
    assertNoCleanEndWithBytesMissing(ours);
    for (int i = 0; i < 2; i++) {
      Direction own = ours.directions.get(i);
      if (own.readToTheEnd) {
        assertThat(own.read.bytes)
            .as("%s in %s", own, this)
            .isGreaterThanOrEqualTo(own.written.bytes);
      }
      if (own.readToTheEnd && own.writtenToTheEnd) {
        Read theirs = sockets.directions.get(i).read;
        assertThat(own.read.bytes).as("%s in %s", own, this).isGreaterThanOrEqualTo(theirs.bytes);
        assertThat(own.read.endedCleanly).as("%s in %s", own, this).isTrue();
      }
    }
  }

  /** Checks that a clean end came only after all that was written, and in no write's middle. */
  public void assertNoCleanEndWithBytesMissing(Outcome ours) {
    for (Direction own : ours.directions) {
      if (own.readToTheEnd && own.read.endedCleanly) {
        assertThat(own.read.bytes)
            .as("%s in %s", own, this)
            .isGreaterThanOrEqualTo(own.written.bytes)
            .isIn(own.written.boundaries);
      }
    }
  }

  private static <T> Future<T> start(Part part, Callable<T> body) {
    var task = new FutureTask<>(body);
    (part.virtual ? Thread.ofVirtual() : Thread.ofPlatform().daemon()).start(task);
    return task;
  }

  private static Written write(Part part, End end) {
    var boundaries = new ArrayList<>(List.of(0));
    int written = 0;
    for (Step step : part.writes) {
      if (disturbs(step)) {
        continue;
      }
      byte[] bytes = Arrays.copyOfRange(DATA, written, written + step.amount);
      boundaries.add(written + step.amount);
      if (!succeeds(() -> end.write(bytes, step.action == Action.TRANSFER_AND_WAIT))) {
        break;
      }
      written += step.amount;
    }
    succeeds(part.closesEarly ? end::close : end::shutdownOutput);
    return new Written(boundaries, written);
  }

  private static Read read(Part part, End end) {
    var all = new ByteArrayOutputStream();
    boolean clean =
        succeeds(
            () -> {
              var steps = part.reads.iterator();
              while (true) {
                Step step = steps.hasNext() ? steps.next() : new Step(Action.TRANSFER, 64 << 10);
                byte[] bytes = disturbs(step) ? new byte[0] : end.read(step.amount);
                if (bytes == null) {
                  return;
                }
                all.writeBytes(bytes);
              }
            });
    Bytes.assertSame(all.toByteArray(), Arrays.copyOf(DATA, all.size()));
    return new Read(all.size(), clean);
  }

  /** Takes a step that moves no bytes, and returns whether it was one. */
  private static boolean disturbs(Step step) {
    var later =
        CompletableFuture.delayedExecutor(step.amount, TimeUnit.MILLISECONDS, Runnable::run);
    switch (step.action) {
      case PAUSE -> CompletableFuture.runAsync(() -> {}, later).join();
      case INTERRUPT -> later.execute(Thread.currentThread()::interrupt);
      default -> {
        return false;
      }
    }
    return true;
  }

  private static boolean succeeds(Streams.Step step) {
    try {
      step.run();
      return true;
    } catch (IOException _) {
      return false;
    }
  }
}
