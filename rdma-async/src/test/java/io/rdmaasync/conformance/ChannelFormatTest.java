package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static io.rdmaasync.conformance.Await.await;
import static io.rdmaasync.conformance.Await.failure;
import static io.rdmaasync.conformance.Await.until;
import static io.rdmaasync.conformance.Channels.TINY;
import static io.rdmaasync.conformance.Channels.next;
import static io.rdmaasync.conformance.Channels.options;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import java.lang.management.ManagementFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A plain queue pair plays the peer with the bytes of docs/wire-formats.md. */
class ChannelFormatTest {
  private static final String GREETING = "52414d43 0004 0008 00000440 00004000 000f4240";

  private final FramePeer peer = new FramePeer();

  @AfterEach
  void close() {
    peer.close();
  }

  @Test
  void aConversationHasTheDocumentedBytes() {
    MessageChannel channel = open(1_000_000);
    peer.send(GREETING);
    peer.expect(GREETING);
    peer.send("0000 0000 00000000 00000000 00000001 aa 00000003 bb");
    peer.send("0000 0000 00000000 00000000 ccdd");
    assertThat(next(channel)).asHexString().isEqualTo("AA");
    assertThat(next(channel)).asHexString().isEqualTo("BBCCDD");

    await(channel.send(new byte[] {1, 2}));
    peer.expect("0000 0002 00000044 00000000 00000002 0102");
    var shutdown = channel.shutdown(PATIENCE);
    peer.expect("0002 0000 00000000 00000000");
    peer.send("0002 0002 00000022 00000000");
    peer.expect("0004 0000 00000000 00000000");
    peer.send("0004 0000 00000000 00000000");

    await(shutdown);
    assertThat(await(channel.recv())).isEmpty();
  }

  @Test
  void aHalfCloseHasTheDocumentedBytes() {
    MessageChannel channel = open(1_000_000);
    peer.send(GREETING);
    peer.expect(GREETING);
    await(channel.shutdownOutput());
    peer.expect("0002 0000 00000000 00000000");
    peer.send("0002 0001 00000000 00000000 00000001 aa");
    peer.expect("0004 0000 00000000 00000000");
    peer.send("0004 0000 00000000 00000000");
    assertThat(next(channel)).asHexString().isEqualTo("AA");
    assertThat(await(channel.recv())).isEmpty();
  }

  @Test
  void aWithdrawnMessageIsDropped() {
    MessageChannel channel = open(1_000_000);
    peer.send(GREETING);
    peer.send("0000 0000 00000000 00000000 00000003 bb");
    peer.send("0001 0000 00000000 00000000 00000001 aa");
    assertThat(next(channel)).asHexString().isEqualTo("AA");
  }

  @Test
  void aCloseAsksWhetherItsPeerReadsAndAReaderAnswers() {
    MessageChannel channel = open(1_000_000);
    peer.send(GREETING);
    peer.expect(GREETING);
    peer.send("0008 0000 00000000 00000000 00000001 aa");
    until("it has arrived", () -> channel.queuePair().counters().unreadMessages() == 1);
    next(channel);
    peer.expect("0010 0001 00000021 00000000");
  }

  @Test
  void anAnnouncedLengthAloneAllocatesLittle() {
    open(1 << 30);
    peer.send(GREETING);
    peer.expect(GREETING.replace("000f4240", "40000000"));
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getTotalThreadAllocatedBytes();
    peer.send("0000 0000 00000000 00000000 40000000 bb");
    peer.send("0001 0000 00000000 00000000");
    peer.expect("0000 0002 40000020 00000000");
    assertThat(threads.getTotalThreadAllocatedBytes() - before).isLessThan(32 << 20);
  }

  @ParameterizedTest
  @CsvSource({
    "greeting, ''",
    "greeting, 52414d43 0004 0008 00000440 00004000",
    "greeting, 47455420 0001 0008 00000440 00004000 000f4240",
    "upgrade both ends, 52414d43 0003 0008 00000440 00004000 000f4240",
    "upgrade both ends, 52414d43 0005 0008 00000440 00004000 000f4240",
    "receives=3, 52414d43 0004 0003 00000200 00004000 000f4240",
    "receives=17, 52414d43 0004 0011 00000440 00004000 000f4240",
    "frameBytes=1089, 52414d43 0004 0008 00000441 00004000 000f4240",
    "frameBytes=8, 52414d43 0004 0008 00000008 00004000 000f4240",
    "windowBytes=0, 52414d43 0004 0008 00000440 00000000 000f4240",
    "maxMessageBytes=-1, 52414d43 0004 0008 00000440 00004000 ffffffff"
  })
  void aBadGreetingFailsTheChannel(String named, String greeting) {
    MessageChannel channel = open(1_000_000);
    peer.send(greeting);
    peer.expect(GREETING);
    assertThat(failure(channel.recv(), Kind.PROTOCOL)).hasMessageContaining(named);
  }

  @ParameterizedTest
  @CsvSource({
    "header, 0000 0000 00000000 000000",
    "flags, 0020 0000 00000000 00000000",
    "flags, 0022 0000 00000000 00000000",
    "flags, 0001 0000 00000000 00000000",
    "flags, 0004 0000 00000000 00000000 bb",
    "credit, 0000 0009 00000000 00000000",
    "credit, 0000 0000 00000001 00000000",
    "size of receive, 0000 0400 00000000 00000000",
    "size of receive, 0000 0000 00000000 00000001",
    "length, 0000 0000 00000000 00000000 000000",
    "maxMessageBytes, 0000 0000 00000000 00000000 000f4241",
    "maxMessageBytes, 0000 0000 00000000 00000000 ffffffff",
    "inside a message, 0002 0000 00000000 00000000 00000002 aa"
  })
  void aMalformedFrameFailsTheChannelAfterTheMessagesBeforeIt(String named, String frame) {
    MessageChannel channel = open(1_000_000);
    peer.send(GREETING);
    peer.send("0000 0000 00000000 00000000 00000001 aa");
    peer.send(frame);
    assertBroken(channel, named);
    assertThat(next(channel)).asHexString().isEqualTo("AA");
    failure(channel.recv(), Kind.PROTOCOL);
    failure(channel.send(new byte[1]), Kind.PROTOCOL);
  }

  @Test
  void aMessageAfterTheEndFailsTheChannel() {
    MessageChannel channel = open(1_000_000);
    peer.send(GREETING);
    peer.send("0002 0000 00000000 00000000");
    peer.send("0000 0000 00000000 00000000 00000000");
    assertBroken(channel, "after the end");
  }

  @Test
  void aPeerThatIgnoresTheWindowFailsTheChannel() {
    MessageChannel channel = open(1_000_000);
    peer.send(GREETING);
    for (int i = 0; i < 5; i++) {
      peer.send("0000 0000 00000000 00000000" + "00000000".repeat(126));
    }
    assertBroken(channel, "window");
  }

  @Test
  void aPeerThatIgnoresItsCreditsFailsTheChannel() {
    MessageChannel channel = open(1_000_000);
    peer.send(GREETING);
    // It returns none either, so the channel runs out of frames in which to grant more.
    for (int i = 0; i < 100; i++) {
      peer.send("0000 0000 00000000 00000000");
    }
    assertBroken(channel, "without credit");
  }

  private static void assertBroken(MessageChannel channel, String named) {
    RdmaException cause = await(channel.queuePair().closed());
    assertThat(cause.kind()).isEqualTo(Kind.PROTOCOL);
    assertThat(cause).hasMessageContaining(named);
  }

  private MessageChannel open(int maxMessageBytes) {
    return peer.connectTo(options(TINY.withMaxMessageBytes(maxMessageBytes)).withReceiveDepth(8))
        .channel();
  }
}
