package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Streams.TINY;
import static io.rdmaasync.conformance.Streams.call;
import static io.rdmaasync.conformance.Streams.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rdmaasync.ByteStream;
import io.rdmaasync.ConnectionOptions;
import io.rdmaasync.Connector;
import io.rdmaasync.conformance.Streams.Step;
import io.rdmaasync.testing.Jvm;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The ways in which a stream ends, and what becomes of its bytes and its buffers. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class StreamClosingTest {
  /** More than the window of {@link Streams#TINY} takes, and less than that and its send buffer. */
  private static final byte[] HELD_BACK = pattern(1, 100_000);

  private static final byte[] BULK = pattern(3, 200_000);

  private static final byte[] LONG = pattern(2, 1_000_000);

  private final Fabric fabric = Fabric.named("tcp");

  @AfterEach
  void close() {
    fabric.close();
  }

  @Test
  void aCloseThatThePeerHoldsUpForTooLongSaysWhatWasLost() throws IOException {
    var streams = Streams.open(fabric, TINY.withCloseTimeout(Duration.ofMillis(50)));
    streams.client().outputStream().write(HELD_BACK);

    assertThatThrownBy(streams.client()::close)
        .isInstanceOf(SocketException.class)
        .hasMessageContainingAll("may not have arrived", "bytes were not sent", "closeTimeout");

    streams.client().close();
    await(streams.server().queuePair().closed());
    assertThatThrownBy(streams.server().inputStream()::readAllBytes)
        .hasMessageStartingWith("Connection reset");
  }

  @Test
  void aCloseFailsIfThePeerIsLostFirst() throws IOException {
    var streams = Streams.open(fabric, TINY);
    streams.client().outputStream().write(HELD_BACK);
    var closing = start(streams.client()::close);

    streams.server().queuePair().close();

    assertThat(thrown(closing)).hasMessageContaining("may not have arrived");
  }

  @Test
  void aCloseWaitsForItsDeliveryThoughItsThreadIsInterrupted() throws IOException {
    var streams = Streams.open(fabric, TINY);
    streams.client().outputStream().write(HELD_BACK);

    var keptItsStatus =
        new FutureTask<>(
            () -> {
              Thread.currentThread().interrupt();
              streams.client().close();
              return Thread.interrupted();
            });
    Thread.startVirtualThread(keptItsStatus);

    Await.staysPending(keptItsStatus);
    assertSame(streams.server().inputStream().readAllBytes(), HELD_BACK);
    assertThat(await(keptItsStatus)).isTrue();
  }

  @Test
  void aCloseInAStageOnThePollerReturnsAtOnceAndStillDelivers() throws IOException {
    var streams = Streams.open(fabric, TINY);
    streams.client().outputStream().write(HELD_BACK);

    assertThat(
            await(
                Pollers.onPoller(fabric.connect(), () -> catchThrowable(streams.client()::close))))
        .isNull();

    assertSame(streams.server().inputStream().readAllBytes(), HELD_BACK);
  }

  @Test
  void aCloseOutlastsAReaderThatTakesLessThanAFrameInEachTimeOut() throws Exception {
    var streams = Streams.open(fabric, TINY.withCloseTimeout(Duration.ofMillis(600)));
    streams.client().outputStream().write(HELD_BACK);
    var closing = new FutureTask<>(() -> catchThrowable(streams.client()::close));
    Thread.startVirtualThread(closing);

    var read = new ByteArrayOutputStream();
    for (int i = 0; i < 40; i++) {
      read.write(streams.server().inputStream().read());
      Thread.sleep(50);
    }
    streams.server().inputStream().transferTo(read);

    assertSame(read.toByteArray(), HELD_BACK);
    assertThat(await(closing)).isNull();
  }

  @Test
  void twoEndsThatCloseWithFullWindowsDoNotWaitForEachOther() throws IOException {
    var streams = Streams.open(fabric, TINY.withCloseTimeout(Duration.ofDays(1)));
    for (ByteStream end : streams.both()) {
      end.outputStream().write(HELD_BACK);
    }
    awaitAll(streams.both().stream().map(end -> start(end::close)).toList());
    awaitFreeBuffers();
  }

  @Test
  void unreadBulkDataKeepsItsBuffersUntilItIsReadOrDropped() throws IOException {
    List<ByteStream> ends = List.of(endedWithBulkData(), endedWithBulkData(), endedWithBulkData());
    until("the writers' slabs are free", () -> fabric.client().status().registeredBytes() == 0);
    assertThat(fabric.server().status().registeredBytes()).isPositive();

    assertSame(ends.get(0).inputStream().readNBytes(BULK.length), BULK);
    ends.get(1).close();
    ends.get(2).queuePair().close();

    awaitFreeBuffers();
    assertThat(ends.get(0).inputStream().read()).isEqualTo(-1);
  }

  @Test
  void closingTheDeviceDropsUnreadBulkDataAndIsNoEndOfStream() throws IOException {
    ByteStream end = endedWithBulkData();

    fabric.server().close();

    assertThatThrownBy(end.inputStream()::readAllBytes).isInstanceOf(SocketException.class);
    end.close();
  }

  /** Returns a stream whose queue pair has ended while {@link #BULK} lies in borrowed buffers. */
  private ByteStream endedWithBulkData() throws IOException {
    var streams = Streams.open(fabric);
    streams.growReceives();
    streams.client().outputStream().write(BULK);
    streams.client().close();
    await(streams.server().queuePair().closed());
    return streams.server();
  }

  /** Whatever ends it, a reader gets a prefix, and the end of the stream only after all bytes. */
  @Test
  void closesAndAbortsMayRaceWithTrafficAndEachOther() {
    var random = new SplittableRandom(20261229);
    var options = ConnectionOptions.defaults().withQueuePair(Streams.options(TINY));
    var acceptor = fabric.bind(fabric.server(), options);
    for (int round = Integer.getInteger("rdma.rounds", 40); round > 0; round--) {
      var streams = Streams.of(fabric.connect(fabric.client(), options, acceptor));
      var writes = streams.both().stream().map(end -> call(() -> writeAllOrFail(end))).toList();
      var reads = streams.both().stream().map(end -> call(() -> readToEndOrFail(end))).toList();
      long operations = random.nextInt(20);
      until("bytes flow", () -> streams.client().queuePair().counters().operations() >= operations);

      var endings = new ArrayList<Future<?>>();
      for (int i = random.nextInt(1, 4); i > 0; i--) {
        ByteStream end = streams.both().get(random.nextInt(2));
        Step ending =
            List.<Step>of(end::close, end::close, end::abort, end.queuePair()::close)
                .get(random.nextInt(4));
        endings.add(call(() -> succeeds(ending)));
      }

      awaitAll(endings);
      for (int side = 0; side < 2; side++) {
        int accepted = await(writes.get(side));
        Reading reading = await(reads.get(1 - side));
        assertSame(reading.bytes, Arrays.copyOf(LONG, reading.bytes.length));
        if (reading.ended && streams.both().get(1 - side).isOpen()) {
          assertThat(reading.bytes.length).isGreaterThanOrEqualTo(accepted);
        }
      }
      awaitFreeBuffers();
    }
  }

  @SuppressWarnings("ArrayRecordComponent") // it is never compared
  private record Reading(byte[] bytes, boolean ended) {}

  private static Reading readToEndOrFail(ByteStream stream) throws IOException {
    var bytes = new ByteArrayOutputStream();
    boolean ended = succeeds(() -> stream.inputStream().transferTo(bytes));
    return new Reading(bytes.toByteArray(), ended);
  }

  /** Returns how many bytes were in writes that returned. */
  private static int writeAllOrFail(ByteStream stream) throws IOException {
    int piece = 5000;
    for (int at = 0; at < LONG.length; at += piece) {
      int from = at;
      if (!succeeds(() -> stream.outputStream().write(LONG, from, piece))) {
        return at;
      }
    }
    return LONG.length;
  }

  private static boolean succeeds(Step step) throws IOException {
    try {
      step.run();
      return true;
    } catch (SocketException e) {
      return false;
    }
  }

  private void awaitFreeBuffers() {
    for (var device : List.of(fabric.client(), fabric.server())) {
      until("the buffers are free", () -> device.status().registeredBytes() == 0);
    }
  }

  @Test
  void aProcessMayHaltOnceItHasClosedAndOneThatHaltsSoonerIsAReset() throws Exception {
    var acceptor = fabric.bind(fabric.server(), ConnectionOptions.defaults().withByteStream());
    String port = Integer.toString(acceptor.localAddress().getPort());
    Process child = Jvm.of(Halting.class.getName(), port).inheritIO().start();
    try {
      ByteStream leftOpen = fabric.own(await(acceptor.accept())).stream();
      var reading = call(leftOpen.inputStream()::read);
      var writing = start(() -> Streams.writeForEver(leftOpen.outputStream()));
      ByteStream closed = fabric.own(await(acceptor.accept())).stream();
      byte[] start = closed.inputStream().readNBytes(LONG.length - 1000);

      assertThat(child.waitFor()).isZero();

      assertSame(start, Arrays.copyOf(LONG, start.length));
      assertSame(
          closed.inputStream().readAllBytes(), Arrays.copyOfRange(LONG, start.length, LONG.length));
      assertThat(thrown(reading)).hasMessageStartingWith("Connection reset");
      assertThat(thrown(writing)).hasMessageStartingWith("Connection reset");
    } finally {
      child.destroyForcibly();
    }
  }

  static final class Halting {
    private Halting() {}

    public static void main(String[] arguments) throws IOException {
      var fabric = Fabric.named("tcp");
      var address = new InetSocketAddress(fabric.address(), Integer.parseInt(arguments[0]));
      var connector =
          Connector.to(fabric.client(), address, ConnectionOptions.defaults().withByteStream());
      // The first byte shows that this connection was accepted before the next.
      fabric.own(connector.connect().join()).stream().inputStream().read();
      try (ByteStream stream = connector.connect().join().stream()) {
        stream.outputStream().write(LONG);
      }
      Runtime.getRuntime().halt(0);
    }
  }
}
