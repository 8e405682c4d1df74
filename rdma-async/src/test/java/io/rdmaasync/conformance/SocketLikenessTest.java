package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.thrown;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rdmaasync.ByteStream;
import io.rdmaasync.conformance.Streams.Step;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Each case runs on the JDK's sockets too, which shows that it asks for what a socket does. */
@ParameterizedClass
@ValueSource(strings = {"socket", "in-process", "shared-memory", "tcp"})
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SocketLikenessTest {
  private static final int BRIEF_MILLIS = 20;

  private record End(
      InputStream in, OutputStream out, Step readBriefly, Step shutdownOutput, Step abort) {
    static End of(Socket socket) throws IOException {
      return new End(
          socket.getInputStream(),
          socket.getOutputStream(),
          () -> socket.setSoTimeout(BRIEF_MILLIS),
          socket::shutdownOutput,
          () -> {
            socket.setSoLinger(true, 0);
            socket.close();
          });
    }

    static End of(ByteStream stream) {
      return new End(
          stream.inputStream(),
          stream.outputStream(),
          () -> stream.setReadTimeout(Duration.ofMillis(BRIEF_MILLIS)),
          stream::shutdownOutput,
          stream::abort);
    }
  }

  /** A call that waits on a virtual thread. It yields the interrupt status that it ended with. */
  private record Blocked(Thread thread, Future<Boolean> failed) {
    static Blocked in(Step step) {
      var task =
          new FutureTask<>(
              () -> {
                assertThatThrownBy(step::run).isInstanceOf(SocketException.class);
                return Thread.interrupted();
              });
      Thread thread = Thread.startVirtualThread(task);
      until("it waits", () -> thread.getState() == Thread.State.WAITING);
      return new Blocked(thread, task);
    }
  }

  @Parameter String kind;

  private Fabric fabric;
  private End near;
  private End far;

  @BeforeEach
  void connect() throws IOException {
    fabric = Fabric.named(kind.equals("socket") ? "tcp" : kind);
    if (kind.equals("socket")) {
      try (var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
        near = End.of(fabric.own(new Socket(listener.getInetAddress(), listener.getLocalPort())));
        far = End.of(fabric.own(listener.accept()));
      }
    } else {
      var streams = Streams.open(fabric);
      near = End.of(streams.client());
      far = End.of(streams.server());
    }
  }

  @AfterEach
  void close() {
    fabric.close();
  }

  @Test
  void aReadReturnsWhatIsThereAndChecksItsArguments() throws IOException {
    byte[] buffer = new byte[8];
    assertThat(far.in.available()).isZero();
    assertThat(far.in.read(buffer, 0, 0)).isZero();
    assertThatThrownBy(() -> far.in.read(buffer, 4, 5))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> near.out.write(buffer, -1, 1))
        .isInstanceOf(IndexOutOfBoundsException.class);

    near.out.write(buffer, 0, 0);
    near.out.write(new byte[] {9, -1, 2, 3, 9}, 1, 3);

    assertThat(far.in.read()).isEqualTo(255);
    assertThat(far.in.available()).isEqualTo(2);
    assertThat(far.in.read(buffer, 1, 7)).isEqualTo(2);
    assertThat(buffer).containsExactly(0, 2, 3, 0, 0, 0, 0, 0);
  }

  @Test
  void aReadThatTimesOutLosesNothing() throws IOException {
    far.readBriefly.run();
    assertThatThrownBy(far.in::read).isInstanceOf(SocketTimeoutException.class);
    assertThatThrownBy(far.in::read).hasMessageStartingWith("Read timed out");

    near.out.write(7);
    while (far.in.available() == 0) {
      Await.jitter();
    }
    assertThat(far.in.read()).isEqualTo(7);
  }

  @Test
  void aHalfCloseEndsOneDirectionOnly() throws IOException {
    near.out.write(1);
    near.shutdownOutput.run();

    assertThatThrownBy(() -> near.out.write(2)).isInstanceOf(SocketException.class);
    assertThat(far.in.readAllBytes()).containsExactly(1);
    assertThat(far.in.read()).isEqualTo(-1);
    far.out.write(3);
    assertThat(near.in.read()).isEqualTo(3);
    far.shutdownOutput.run();
    assertThat(near.in.read()).isEqualTo(-1);
  }

  @Test
  void closingEitherSideClosesAllOfIt() throws IOException {
    near.out.write(1);
    near.in.close();
    near.out.close();

    assertThatThrownBy(near.in::read).isInstanceOf(SocketException.class);
    assertThatThrownBy(near.in::available).isInstanceOf(SocketException.class);
    assertThatThrownBy(() -> near.out.write(2)).isInstanceOf(SocketException.class);
    assertThatThrownBy(near.shutdownOutput::run).isInstanceOf(IOException.class);
    assertThat(far.in.readAllBytes()).containsExactly(1);
  }

  @Test
  void writingToAClosedPeerIsABrokenPipe() throws IOException {
    near.out.close();
    assertThat(far.in.read()).isEqualTo(-1);
    assertThatThrownBy(() -> Streams.writeForEver(far.out))
        .isInstanceOf(SocketException.class)
        .hasMessageStartingWith("Broken pipe");
  }

  @Test
  void aPeersAbortResetsAWaitingRead() throws IOException {
    var reading = Streams.call(far.in::read);
    near.abort.run();
    assertThat(thrown(reading))
        .isInstanceOf(SocketException.class)
        .hasMessageStartingWith("Connection reset");
  }

  @Test
  void aPeersCloseFailsAWaitingWrite() throws IOException {
    var writing = Blocked.in(() -> Streams.writeForEver(near.out));
    far.in.close();
    await(writing.failed);
  }

  @Test
  void aCloseFailsTheCallsThatWaitOnThatEnd() throws IOException {
    var reading = Blocked.in(near.in::read);
    var writing = Blocked.in(() -> Streams.writeForEver(near.out));

    var closing = Streams.start(near.out::close);

    assertThat(await(reading.failed)).isFalse();
    assertThat(await(writing.failed)).isFalse();
    // All that the writes took arrives. A stream then resets, where a socket hides the cut.
    var arrived = new ByteArrayOutputStream();
    Throwable end = catchThrowable(() -> far.in.transferTo(arrived));
    assertThat(arrived.size()).isPositive();
    if (kind.equals("socket") || arrived.size() % Streams.ENDLESS_WRITE_BYTES == 0) {
      assertThat(end).isNull();
    } else {
      assertThat(end).hasMessageStartingWith("Connection reset");
    }
    await(closing);
  }

  @Test
  void interruptingAReadClosesTheConnectionAndKeepsTheStatus() throws IOException {
    near.out.write(1);
    var reading = Blocked.in(near.in::read);

    reading.thread.interrupt();

    assertThat(await(reading.failed)).isTrue();
    assertThatThrownBy(() -> near.out.write(2)).isInstanceOf(SocketException.class);
    assertThat(far.in.readAllBytes()).containsExactly(1);
  }

  @Test
  void interruptingAWriteDoesTheSame() throws IOException {
    var writing = Blocked.in(() -> Streams.writeForEver(near.out));

    writing.thread.interrupt();

    assertThat(await(writing.failed)).isTrue();
    assertThatThrownBy(near.in::read).isInstanceOf(SocketException.class);
    assertThat(far.in.transferTo(OutputStream.nullOutputStream())).isPositive();
  }

  @Test
  void anInterruptIsIgnoredByCallsThatNeedNotWait() throws IOException {
    far.out.write(new byte[] {1, 2});
    assertThat(near.in.read()).isEqualTo(1);
    await(
        Streams.start(
            () -> {
              Thread.currentThread().interrupt();
              near.out.write(near.in.read());
            }));
    assertThat(far.in.read()).isEqualTo(2);
  }
}
