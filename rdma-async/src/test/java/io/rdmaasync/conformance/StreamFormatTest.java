package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmaasync.ByteStream;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.io.IOException;
import java.net.SocketException;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A plain queue pair plays the peer with the bytes of docs/wire-formats.md. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class StreamFormatTest {
  /** 10 receives of 1,088 bytes, and a window of 64 KiB less one receive of 4,160. */
  static final String GREETING = "52414d53 0003 000a 00000440 0000efc0 00000000";

  static final QueuePairOptions TEN_RECEIVES = Streams.options(Streams.TINY).withReceiveDepth(10);

  private final FramePeer peer = new FramePeer();
  private final ByteStream stream = peer.connectTo(TEN_RECEIVES).stream();

  @AfterEach
  void close() {
    peer.close();
  }

  private void greet() {
    peer.send(GREETING);
    peer.expect(GREETING);
  }

  @Test
  void aConversationHasTheDocumentedBytes() throws IOException {
    greet();
    peer.send("0000 0000 00000000 00000000 aabb");
    assertThat(stream.inputStream().readNBytes(2)).asHexString().isEqualTo("AABB");

    stream.outputStream().write(new byte[] {1, 2});
    peer.expect("0000 0001 00000002 00000000 0102");
    stream.shutdownOutput();
    peer.expect("0002 0000 00000000 00000000");
    peer.send("0002 0002 00000002 00000000 cc");
    assertThat(stream.inputStream().readAllBytes()).asHexString().isEqualTo("CC");

    var closing = stream.queuePair().shutdown(PATIENCE);
    peer.expect("0004 0000 00000000 00000000");
    peer.send("0004 0000 00000000 00000000");
    await(closing);
  }

  @Test
  void creditsComeBackAsFramesArriveAndTheWindowAsBytesAreRead() throws IOException {
    greet();
    for (int i = 0; i < 4; i++) {
      peer.send("0000 0000 00000000 00000000 aabb");
    }
    peer.expect("0000 0004 00000000 00000000");
    stream.inputStream().skipNBytes(3);
    stream.outputStream().write(1);
    peer.expect("0000 0000 00000003 00000000 01");
  }

  @Test
  void smallWritesShareAFrameOnceTheCreditsAreSpent() throws IOException {
    greet();
    for (int i = 1; i <= 11; i++) {
      // Writes also share a frame while every send buffer is in use.
      until("the sends have completed", () -> stream.queuePair().counters().sendsInFlight() == 0);
      stream.outputStream().write(i);
    }
    for (int i = 1; i <= 8; i++) {
      peer.expect("0000 0000 00000000 00000000 0" + i);
    }
    peer.send("0000 0002 00000000 00000000");
    peer.expect("0000 0001 00000000 00000000 090a0b");
  }

  @Test
  void aWriterAsksForLargerReceivesAndUsesThemUpWhenItFallsQuiet() throws IOException {
    greet();
    stream.outputStream().write(new byte[1077]);
    peer.expect("0000 0100 00000000 00000000" + "00".repeat(1024));
    peer.expect("0000 0100 00000000 00000000" + "00".repeat(53));
    // After the 8 small receives that are left comes one of 4 KiB.
    peer.send("0000 0002 00000000 00000001");
    peer.expect("0000 0001 00000000 00000000");
    for (int i = 0; i < 7; i++) {
      peer.expect("0000 0000 00000000 00000000");
    }
    peer.send("0000 0008 00000000 00000000");
    peer.expect("0000 0001 00000000 00000000");

    stream.outputStream().write(1);
    peer.expect("0000 0000 00000000 00000000 01");
  }

  @Test
  void aWindowThatIsTakenBackHoldsTheWriterUntilItIsGivenAgain() throws IOException {
    greet();
    peer.send("0000 0000 ffff1040 00000000 aa");
    stream.inputStream().skipNBytes(1);
    stream.outputStream().write(1);
    assertThat(stream.queuePair().counters().waitingBytes()).isOne();
    peer.send("0000 0000 00000001 00000000");
    peer.expect("0000 0002 00000001 00000000 01");
  }

  @Test
  void aLastFrameIsAnsweredThoughNobodyReads() throws IOException {
    greet();
    peer.send("0000 0000 00000000 00000000 aa");
    peer.send("0004 0000 00000000 00000000");
    peer.expect("0004 0000 00000000 00000000");
    await(stream.queuePair().closed());
    assertThat(stream.inputStream().readAllBytes()).asHexString().isEqualTo("AA");
  }

  @Test
  void aCloseThatIsNeverAnsweredTimesOut() {
    greet();
    assertThat(failure(stream.queuePair().shutdown(Duration.ofMillis(20)), Kind.TIMEOUT))
        .hasMessageContaining("did not close");
  }

  @Test
  void aGreetingWithTheLargestSizesIsTaken() throws IOException {
    peer.send("52414d53 0003 0010 00000440 01000000 00000000");
    peer.expect(GREETING);
    stream.outputStream().write(1);
    peer.expect("0000 0000 00000000 00000000 01");
  }

  @ParameterizedTest
  @CsvSource({
    "first message, ''",
    "first message, 52414d53 0003 000a 00000440 0000efc0",
    "the peer has a message channel, 52414d43 0001 0008 00000200 00004000 000f4240",
    "upgrade both ends, 52414d53 0002 000a 00004040 0001c1c0 00000000",
    "receives=3, 52414d53 0003 0003 00000440 00000001 00000000",
    "receives=17, 52414d53 0003 0011 00000440 00000001 00000000",
    "frameBytes=255, 52414d53 0003 000a 000000ff 00000001 00000000",
    "frameBytes=-1, 52414d53 0003 000a ffffffff 00000001 00000000",
    "windowBytes=0, 52414d53 0003 000a 00000440 00000000 00000000",
    "windowBytes=16777217, 52414d53 0003 000a 00000440 01000001 00000000"
  })
  void aBadGreetingIsAnsweredAndThenFailsTheStream(String named, String greeting) {
    peer.send(greeting);
    peer.expect(GREETING);
    assertReadFails(named);
  }

  @ParameterizedTest
  @CsvSource({
    "header, 0000 0000 00000000 000000",
    "flags, 0001 0000 00000000 00000000",
    "flags, 0006 0000 00000000 00000000",
    "flags, 0202 0000 00000000 00000000",
    "flags, 0004 0000 00000000 00000000 bb",
    "credit, 0000 0001 00000000 00000000",
    "credit, 0000 0000 7fffffff 00000000"
  })
  void aMalformedFrameFailsTheStreamAfterTheBytesBeforeIt(String named, String frame)
      throws IOException {
    greet();
    peer.send("0000 0000 00000000 00000000 aa");
    peer.send(frame);
    await(stream.queuePair().closed());
    assertThat(stream.inputStream().read()).isEqualTo(0xaa);
    assertReadFails(named);
  }

  @ParameterizedTest
  @CsvSource({
    "after the end, 0000 0000 00000000 00000000 aa",
    "flags, 0002 0000 00000000 00000000"
  })
  void onlyUpdatesAndTheLastFrameMayFollowTheEnd(String named, String frame) {
    greet();
    peer.send("0002 0000 00000000 00000000");
    peer.send("0000 0000 00000000 00000000");
    peer.send(frame);
    assertThat(await(stream.queuePair().closed())).hasMessageContaining(named);
  }

  @Test
  void aQuestionIsConfirmedThoughNobodyReadsAndACutEndIsAReset() throws IOException {
    greet();
    peer.send("0040 0000 00000000 00000000");
    peer.expect("0080 0001 00000000 00000000");

    peer.send("0022 0000 00000000 00000000 aa");

    assertThat(stream.inputStream().read()).isEqualTo(0xaa);
    assertThatThrownBy(stream.inputStream()::read).hasMessageStartingWith("Connection reset");
  }

  @Test
  void aPeerThatIgnoresTheWindowFailsTheStream() throws IOException {
    greet();
    for (int update = 0; update < 15; update++) {
      for (int i = 0; i < 4; i++) {
        String returned = i == 0 && update > 0 ? "0001" : "0000";
        peer.send("0000 " + returned + " 00000000 00000000" + "aa".repeat(1024));
      }
      peer.expect("0000 0004 00000000 00000000");
    }
    peer.send("0000 0000 00000000 00000000 aa");
    await(stream.queuePair().closed());
    assertThat(stream.inputStream().available()).isEqualTo(60 << 10);
    stream.inputStream().skipNBytes(60 << 10);
    assertReadFails("window");
  }

  @Test
  void aPeerThatIgnoresItsCreditsFailsTheStream() {
    greet();
    // It returns none either, so the stream runs out of frames in which to grant more.
    for (int i = 0; i < 100; i++) {
      peer.send("0000 0000 00000000 00000000");
    }
    assertReadFails("without credit");
  }

  @Test
  void immediateDataFailsTheStream() {
    greet();
    peer.sendWithImmediate();
    assertReadFails("immediate");
  }

  @Test
  void aFrameAboveTheAnnouncedSizeFailsTheStream() {
    greet();
    peer.send(new byte[0x441]);
    assertThatThrownBy(() -> stream.inputStream().read())
        .isInstanceOf(SocketException.class)
        .hasCauseInstanceOf(RdmaException.class);
  }

  private void assertReadFails(String named) {
    assertThatThrownBy(() -> stream.inputStream().read())
        .isInstanceOf(SocketException.class)
        .hasMessageContaining(named)
        .cause()
        .isInstanceOfSatisfying(
            RdmaException.class, cause -> assertThat(cause.kind()).isEqualTo(Kind.PROTOCOL));
  }
}
