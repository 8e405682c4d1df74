package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.awaitAll;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Bytes.assertSame;
import static io.rdmaasync.conformance.Bytes.pattern;
import static io.rdmaasync.conformance.Streams.TINY;
import static io.rdmaasync.conformance.Streams.call;
import static io.rdmaasync.conformance.Streams.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.Access;
import io.rdmaasync.ByteStream;
import io.rdmaasync.Endpoint;
import io.rdmaasync.LocalMemory;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.StreamOptions;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A stream as a {@code ByteChannel}, shared between threads, and as part of its queue pair. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class StreamChannelTest {
  private final Fabric fabric = Fabric.named("in-process");
  private final Streams streams = Streams.open(fabric, TINY);
  private final ByteStream near = streams.client();
  private final ByteStream far = streams.server();

  @AfterEach
  void close() {
    fabric.close();
  }

  @Test
  void buffersOfEveryKindAreReadAndWritten() throws IOException {
    byte[] bytes = pattern(1, 100);
    try (var arena = Arena.ofConfined()) {
      for (ByteBuffer buffer :
          List.of(
              ByteBuffer.allocate(200).slice(50, 150),
              ByteBuffer.allocateDirect(150),
              arena.allocate(150).asByteBuffer())) {
        ByteBuffer source = buffer.put(10, bytes).asReadOnlyBuffer().position(10).limit(110);
        assertThat(near.write(source)).isEqualTo(100);
        assertThat(source.hasRemaining()).isFalse();

        assertThat(far.read(buffer.position(20))).isEqualTo(100);
        assertThat(buffer.flip().position(20)).isEqualTo(ByteBuffer.wrap(bytes));
        assertThatThrownBy(() -> far.read(source)).isInstanceOf(IllegalArgumentException.class);
      }
    }
  }

  @Test
  void aBufferWhoseMemoryIsClosedFailsOnlyItsCall() throws IOException {
    ByteBuffer dead;
    try (var arena = Arena.ofConfined()) {
      dead = arena.allocate(8).asByteBuffer();
    }
    assertThatThrownBy(() -> near.write(dead)).isInstanceOf(IllegalStateException.class);
    near.outputStream().write(5);
    near.close();
    assertThatThrownBy(() -> far.read(dead)).isInstanceOf(IllegalStateException.class);
    assertThat(far.inputStream().readAllBytes()).containsExactly(5);
  }

  @Test
  void closingThrowsTheExceptionsOfAChannel() throws IOException {
    var reading = call(() -> near.read(ByteBuffer.allocate(1)));
    Await.staysPending(reading);

    near.close();

    assertThat(thrown(reading)).isInstanceOf(ClosedChannelException.class);
    assertThat(near.isOpen()).isFalse();
    assertThatThrownBy(() -> near.write(ByteBuffer.allocate(1)))
        .isExactlyInstanceOf(ClosedChannelException.class);
    assertThat(far.isOpen()).isTrue();
    assertThat(far.read(ByteBuffer.allocate(1))).isEqualTo(-1);
  }

  @Test
  void anAbortFailsAWaitingWriteAsClosedMeanwhile() {
    var writing = call(() -> near.write(ByteBuffer.allocate(1 << 20)));
    until("it waits", () -> near.queuePair().counters().waitingSends() == 1);
    near.abort();
    assertThat(thrown(writing)).isExactlyInstanceOf(AsynchronousCloseException.class);
  }

  @Test
  void anInterruptedThreadClosesTheChannelWithoutWaiting() throws IOException {
    Thread.currentThread().interrupt();
    assertThatThrownBy(() -> near.write(ByteBuffer.allocate(1)))
        .isInstanceOf(ClosedByInterruptException.class);
    assertThat(Thread.interrupted()).isTrue();
    assertThat(near.isOpen()).isFalse();
    assertThat(far.inputStream().read()).isEqualTo(-1);
  }

  @Test
  void theReadTimeoutCoversTheWaitForAnotherReader() {
    var first = call(() -> far.inputStream().read());
    Await.staysPending(first);
    far.setReadTimeout(Duration.ofMillis(10));

    assertThatThrownBy(() -> far.read(ByteBuffer.allocate(1)))
        .isInstanceOf(SocketTimeoutException.class);
    assertThatThrownBy(() -> far.setReadTimeout(Duration.ofNanos(-1)))
        .isInstanceOf(IllegalArgumentException.class);
    assertThatThrownBy(() -> far.setReadTimeout(Duration.ZERO))
        .hasMessageContaining("clearReadTimeout()");
    assertThat(far.readTimeout()).contains(Duration.ofMillis(10));
    far.clearReadTimeout();
    assertThat(far.readTimeout()).isEmpty();
  }

  @Test
  void aReadTimeoutMayBeAsLongAsADurationCan() throws IOException {
    far.setReadTimeout(Duration.ofSeconds(Long.MAX_VALUE));
    var reading = call(() -> far.inputStream().read());
    near.outputStream().write(4);
    assertThat(await(reading)).isEqualTo(4);
  }

  @Test
  void writesOfSeveralThreadsEachStayInOnePiece() throws IOException {
    int length = 100_000;
    var writers = new ArrayList<Future<Void>>();
    for (int writer = 0; writer < 8; writer++) {
      byte[] bytes = new byte[length];
      Arrays.fill(bytes, (byte) writer);
      writers.add(start(() -> near.outputStream().write(bytes)));
    }
    var seen = new ArrayList<Integer>();
    for (int i = 0; i < writers.size(); i++) {
      byte[] piece = far.inputStream().readNBytes(length);
      byte[] expected = new byte[length];
      Arrays.fill(expected, piece[0]);
      assertSame(piece, expected);
      seen.add((int) piece[0]);
    }
    awaitAll(writers);
    assertThat(seen).containsExactlyInAnyOrder(0, 1, 2, 3, 4, 5, 6, 7);
  }

  @Test
  void oneSidedOperationsWorkBesideItAndSendsAreRefused() throws IOException {
    QueuePair queuePair = near.queuePair();
    var target = fabric.own(fabric.server().allocate(8, Access.REMOTE_WRITE));
    queuePair.write(fabric.own(Bytes.regionOf(fabric.client(), pattern(2, 8))), target.remote());
    near.outputStream().write(1);

    assertThat(far.inputStream().read()).isEqualTo(1);
    Bytes.assertHolds(target, pattern(2, 8));
    assertThat(failure(queuePair.send(LocalMemory.empty()), Kind.UNSUPPORTED))
        .hasMessageContaining("stream()");
    failure(queuePair.recv(LocalMemory.empty()), Kind.UNSUPPORTED);
  }

  @Test
  void aPairThatIsConnectedByHandCarriesAStream() throws IOException {
    var options = Streams.options(StreamOptions.defaults()).withReceiveDepth(1).withSendDepth(1);
    QueuePair one = fabric.own(fabric.client().createQueuePair(options));
    QueuePair other = fabric.own(fabric.server().createQueuePair(options));
    Endpoint endpoint = one.endpoint();
    awaitAll(List.of(one.connect(other.endpoint()), other.connect(endpoint)));
    byte[] bytes = pattern(3, 500_000);
    var reading = call(() -> other.stream().inputStream().readAllBytes());

    one.stream().outputStream().write(bytes);
    await(one.shutdown(PATIENCE));

    assertSame(await(reading), bytes);
    await(other.closed());
  }

  @Test
  void optionsThatCannotWorkAreRefusedByName() {
    assertThatThrownBy(() -> TINY.withReceiveBufferBytes(65_535))
        .hasMessageContaining("receiveBufferBytes");
    assertThatThrownBy(() -> TINY.withSendBufferBytes(17 << 20))
        .hasMessageContaining("sendBufferBytes");
    assertThatThrownBy(() -> TINY.withCloseTimeout(Duration.ZERO))
        .hasMessageContaining("closeTimeout");
    assertThatThrownBy(fabric.connect().client()::stream).hasMessageContaining("withByteStream");
  }
}
