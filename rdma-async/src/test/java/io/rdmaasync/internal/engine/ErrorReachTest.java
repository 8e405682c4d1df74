package io.rdmaasync.internal.engine;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.ChannelOptions;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Device;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.conformance.Await;
import io.rdmaasync.conformance.Bytes;
import io.rdmaasync.conformance.Fabric;
import io.rdmaasync.conformance.Fabric.Pair;
import io.rdmaasync.conformance.Streams;
import io.rdmaasync.internal.frames.ChannelHandle;
import io.rdmaasync.internal.frames.NonBlockingStream;
import io.rdmaasync.internal.memory.AbstractLocalMemory;
import io.rdmaasync.internal.provider.Completions;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Throws at each post and each listener of a conversation in turn. That connection must end with
 * the error as its cause, having delivered no gap, and another on the same poller must live.
 */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ErrorReachTest {
  private static final int MESSAGES = 12;
  private static final int BYTES = 700;
  private static final ConnectionOptions RAW = ConnectionOptions.defaults();
  private static final ConnectionOptions CHANNEL =
      RAW.withQueuePair(
          QueuePairOptions.defaults()
              .withMessageChannel(ChannelOptions.defaults().withBufferBytes(4096)));
  private static final ConnectionOptions STREAM = RAW.withQueuePair(Streams.options(Streams.TINY));

  @AutoClose private final Fabric fabric = Fabric.named("in-process");

  /** How many more steps pass before one throws. It is negative while none is to. */
  private final AtomicInteger stepsLeft = new AtomicInteger(-1);

  private volatile Throwable error;

  private void step() {
    if (stepsLeft.getAndDecrement() == 0) {
      if (error instanceof Error thrown) {
        throw thrown;
      }
      throw (RuntimeException) error;
    }
  }

  @ParameterizedTest
  @CsvSource({
    "SendChain.post, raw",
    "ReceiveChain.post, raw",
    "SendChain.post, channel",
    "ReceiveChain.post, channel",
    "SendChain.add, channel",
    "SendChain.post, stream",
    "ReceiveChain.post, stream",
    "ReceiveChain.slice, stream"
  })
  void anErrorInAPostEndsItsOwnConnection(String method, String layer) {
    Device device = fabric.own(FaultyDevice.open(method, this::step));
    switch (layer) {
      case "raw" -> throwAtEachStep(device, RAW, this::talkRaw);
      case "channel" -> throwAtEachStep(device, CHANNEL, this::talkInMessages);
      default -> throwAtEachStep(device, STREAM, this::talkInBytes);
    }
  }

  @Test
  void anErrorInAChannelsListenerEndsItsOwnConnection() {
    throwAtEachStep(
        fabric.client(),
        CHANNEL,
        pair -> {
          ((ChannelHandle) pair.server().channel()).listen(_ -> step());
          // The listener hears once of all that a poll finds, so each talk is at least one step.
          for (int i = 0; i < 4; i++) {
            talkInMessages(pair);
          }
        });
  }

  @Test
  void anErrorInAStreamsListenerEndsItsOwnConnection() {
    throwAtEachStep(
        fabric.client(),
        STREAM,
        pair -> {
          NonBlockingStream.of(pair.server()).listen(new Throwing());
          if (talkByteByByte(pair)) {
            talkInBytes(pair);
          }
        });
  }

  /** Throws only for what a poll has found, since the other calls come on the test's own thread. */
  private final class Throwing implements NonBlockingStream.Listener {
    @Override
    public void onReadable() {
      step();
    }

    @Override
    public void onWritable() {}

    @Override
    public void onEndOfInput() {}

    @Override
    public void onFailure(IOException cause) {}
  }

  @Test
  void anErrorInTakingACompletionEndsItsOwnConnectionAndHidesNoGap() {
    Device device = fabric.client();
    Pair bystander = fabric.connect(device, CHANNEL, device, CHANNEL);
    Pair pair = fabric.connect(device, RAW, device, RAW);
    QueuePairCore core = ((QueuePairHandle) pair.server()).resource;
    var before = pair.server().recv(LocalMemory.empty());
    var broken =
        core.receives.submit(
            new Receive<>(core.receives, AbstractLocalMemory.EMPTY, core) {
              @Override
              protected Object result(Completions completions, int index) {
                throw new OutOfMemoryError("on purpose");
              }
            });
    var after = pair.server().recv(LocalMemory.empty());

    pair.client()
        .batch()
        .send(LocalMemory.empty())
        .send(LocalMemory.empty())
        .send(LocalMemory.empty())
        .submit();

    await(before);
    Await.failure(broken, Kind.RESOURCES);
    Await.failure(after, Kind.RESOURCES);
    talkInMessages(bystander);
    assertThat(bystander.server().closed()).isNotDone();
  }

  private void throwAtEachStep(Device device, ConnectionOptions options, Consumer<Pair> talk) {
    Pair bystander = fabric.connect(device, CHANNEL, device, CHANNEL);
    for (int steps = 0; ; steps++) {
      Throwable thrown =
          List.of(
                  new OutOfMemoryError("on purpose"),
                  new StackOverflowError(),
                  new IllegalStateException())
              .get(steps % 3);
      try (Pair pair = fabric.connect(device, options, device, options)) {
        settle(pair, bystander);
        error = thrown;
        stepsLeft.set(steps);
        talk.accept(pair);
        settle(pair, bystander);
        if (stepsLeft.getAndSet(-1) >= 0) {
          assertThat(steps).as("the steps of a whole conversation").isGreaterThan(2);
          return;
        }
        List<RdmaException> ends =
            awaitAll(List.of(pair.client().closed(), pair.server().closed()));
        assertThat(ends)
            .as("the ends after step %d", steps)
            .anySatisfy(
                end -> {
                  assertThat(end.kind())
                      .isEqualTo(thrown instanceof OutOfMemoryError ? Kind.RESOURCES : Kind.BROKEN);
                  assertThat(end).hasRootCause(thrown);
                });
      }
      await(bystander.client().channel().send(new byte[] {7}));
      assertThat(await(bystander.server().channel().recv()).orElseThrow()).containsExactly(7);
    }
  }

  /** Waits until greetings and updates have passed, so that each step is the conversation's. */
  private static void settle(Pair pair, Pair bystander) {
    var ends = List.of(pair.client(), pair.server(), bystander.client(), bystander.server());
    long[] seen = {-1, 0};
    until(
        "nothing is under way",
        () -> {
          long now = ends.stream().mapToLong(end -> end.counters().operations()).sum();
          boolean quiet =
              now == seen[0] && ends.stream().allMatch(end -> end.counters().sendsInFlight() == 0);
          seen[0] = now;
          seen[1] = quiet ? seen[1] + 1 : 0;
          return seen[1] > 10;
        });
  }

  private void talkRaw(Pair pair) {
    var in = fabric.own(pair.server().domain().allocate(MESSAGES));
    var out = fabric.own(pair.client().domain().allocate(MESSAGES));
    var receives = IntStream.range(0, MESSAGES).mapToObj(_ -> pair.server().recv(in)).toList();
    var sends =
        IntStream.range(0, MESSAGES)
            .mapToObj(i -> pair.client().send(out.slice(0, i + 1)))
            .toList();
    assertNoGap(
        receives.stream()
            .map(
                receive ->
                    await(receive.handle((got, _) -> got == null ? -1 : (int) got.length() - 1)))
            .toList());
    sends.forEach(send -> await(send.handle((_, _) -> true)));
    await(in.idle());
    await(out.idle());
  }

  private void talkInMessages(Pair pair) {
    var sends =
        IntStream.range(0, MESSAGES)
            .mapToObj(i -> pair.client().channel().send(Bytes.pattern(i, BYTES)))
            .toList();
    var numbers = new ArrayList<Integer>();
    for (int i = 0; i < MESSAGES; i++) {
      byte[] message =
          await(
              pair.server()
                  .channel()
                  .recv()
                  .handle((got, _) -> got == null ? null : got.orElseThrow()));
      if (message != null) {
        Bytes.assertSame(message, Bytes.pattern(i, BYTES));
      }
      numbers.add(message == null ? -1 : i);
    }
    assertNoGap(numbers);
    sends.forEach(send -> await(send.handle((_, _) -> true)));
  }

  /**
   * A listener hears only of bytes that arrive while none are unread, so a reader that lags hears
   * of few. Here it hears of each. Returns whether the stream is still whole.
   */
  private static boolean talkByteByByte(Pair pair) {
    pair.server().stream().setReadTimeout(PATIENCE);
    try {
      for (int i = 0; i < MESSAGES; i++) {
        pair.client().stream().outputStream().write(i);
        assertThat(pair.server().stream().inputStream().read()).isEqualTo(i);
      }
      return true;
    } catch (IOException e) {
      assertThat(e).isInstanceOf(SocketException.class);
      return false;
    }
  }

  private void talkInBytes(Pair pair) {
    byte[] all = Bytes.pattern(1, 100_000);
    var writing =
        Streams.call(
            () -> {
              try {
                pair.client().stream().outputStream().write(all);
                pair.client().stream().shutdownOutput();
                return true;
              } catch (SocketException e) {
                return false;
              }
            });
    var read = new ByteArrayOutputStream();
    pair.server().stream().setReadTimeout(PATIENCE);
    try {
      pair.server().stream().inputStream().transferTo(read);
      assertThat(read.size()).as("the bytes before a clean end").isEqualTo(all.length);
    } catch (IOException e) {
      assertThat(e).isInstanceOf(SocketException.class);
    }
    Bytes.assertSame(read.toByteArray(), Arrays.copyOf(all, read.size()));
    await(writing);
  }

  /** The numbers count up from 0, and -1 stands for a failure, after which all fail. */
  private static void assertNoGap(List<Integer> numbers) {
    int delivered = numbers.contains(-1) ? numbers.indexOf(-1) : numbers.size();
    for (int i = 0; i < numbers.size(); i++) {
      assertThat(numbers.get(i)).as("%s", numbers).isEqualTo(i < delivered ? i : -1);
    }
  }
}
