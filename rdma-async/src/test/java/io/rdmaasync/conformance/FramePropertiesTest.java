package io.rdmaasync.conformance;

import static io.rdmaasync.conformance.Await.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rdmaasync.ByteStream;
import io.rdmaasync.ChannelOptions;
import io.rdmaasync.MessageChannel;
import io.rdmaasync.QueuePair;
import io.rdmaasync.RdmaException.Kind;
import java.io.ByteArrayOutputStream;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tuple;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.lifecycle.AfterProperty;

/** Whatever frames a peer sends, their valid start is delivered and the rest is a clean failure. */
class FramePropertiesTest {
  private static final String SEED = "20261229";
  private static final int HEADER_BYTES = 12;
  private static final int END = 2;

  /** Every run ends with this, so that the test can wait for the connection's end. */
  private static final byte[] TOO_SHORT = {0};

  static final int MAX_MESSAGE_BYTES = 40;
  private static final String CHANNEL_GREETING = "52414d43 0004 0010 00000200 00004000 000f4240";

  private final FramePeer peer = new FramePeer();

  @SuppressWarnings("ArrayRecordComponent") // it is never compared
  record Frame(int flags, int credits, int window, byte[] data, int cut) {
    byte[] bytes() {
      var all = ByteBuffer.allocate(HEADER_BYTES + data.length);
      all.putChar((char) flags).putChar((char) credits).putInt(window).putInt(0).put(data);
      return Arrays.copyOf(all.array(), Math.max(0, all.capacity() - cut));
    }
  }

  @AfterProperty
  void close() {
    peer.close();
  }

  /** The frames are too few to use up the credits, and return none, since none was spent. */
  @Property(tries = 150, seed = SEED)
  void aStreamDeliversExactlyTheBytesBeforeTheFirstFault(@ForAll("frames") List<Frame> frames) {
    var expected = new ByteArrayOutputStream();
    boolean ended = false;
    for (Frame frame : frames) {
      byte[] bytes = frame.bytes();
      int count = bytes.length - HEADER_BYTES;
      if (count < 0
          || frame.credits != 0
          || frame.window != 0
          || (frame.flags != 0 && frame.flags != END)
          || (ended && (count > 0 || frame.flags == END))) {
        break;
      }
      expected.write(bytes, HEADER_BYTES, count);
      ended |= frame.flags == END;
    }

    QueuePair queuePair = peer.connectTo(StreamFormatTest.TEN_RECEIVES);
    sendAll(queuePair, StreamFormatTest.GREETING, frames.stream().map(Frame::bytes).toList());

    ByteStream stream = queuePair.stream();
    var read = new ByteArrayOutputStream();
    Throwable failure = catchThrowable(() -> stream.inputStream().transferTo(read));
    assertThat(read.toByteArray()).isEqualTo(expected.toByteArray());
    assertThat(failure == null ? null : failure.getClass())
        .isEqualTo(ended ? null : SocketException.class);
  }

  @Property(tries = 100, seed = SEED)
  void aChannelFailsCleanlyAndKeepsToItsLimit(@ForAll("frames") List<Frame> frames) {
    List<byte[]> messages = messagesFrom(frames.stream().map(Frame::bytes).toList());
    assertThat(messages).allMatch(message -> message.length <= MAX_MESSAGE_BYTES);
  }

  @Property(tries = 60, seed = SEED)
  void aChannelJoinsMessagesWhereverTheirFramesAreCut(
      @ForAll @Size(max = 5) List<@Size(max = MAX_MESSAGE_BYTES) byte[]> messages,
      @ForAll @Size(5) List<@IntRange(max = MAX_MESSAGE_BYTES) Integer> cuts) {
    var frames = new ArrayList<byte[]>();
    var frame = ByteBuffer.allocate(512).position(HEADER_BYTES);
    for (int i = 0; i < messages.size(); i++) {
      byte[] message = messages.get(i);
      int cut = Math.min(cuts.get(i), message.length);
      frame.putInt(message.length).put(message, 0, cut);
      if (cuts.get(i) <= message.length) {
        frames.add(Arrays.copyOf(frame.array(), frame.position()));
        frame.position(HEADER_BYTES).put(message, cut, message.length - cut);
      }
    }
    frames.add(Arrays.copyOf(frame.array(), frame.position()));

    assertThat(messagesFrom(frames)).containsExactlyElementsOf(messages);
  }

  private List<byte[]> messagesFrom(List<byte[]> frames) {
    var options = ChannelOptions.defaults().withMaxMessageBytes(MAX_MESSAGE_BYTES);
    QueuePair queuePair = peer.connectTo(Channels.options(options));
    sendAll(queuePair, CHANNEL_GREETING, frames);
    MessageChannel channel = queuePair.channel();
    var messages = new ArrayList<byte[]>();
    while (true) {
      Optional<byte[]> next = await(channel.recv().exceptionally(_ -> Optional.empty()));
      if (next.isEmpty()) {
        return messages;
      }
      messages.add(next.get());
    }
  }

  private void sendAll(QueuePair target, String greeting, List<byte[]> frames) {
    peer.send(greeting);
    frames.forEach(peer::send);
    peer.send(TOO_SHORT);
    assertThat(await(target.closed()).kind()).isEqualTo(Kind.PROTOCOL);
  }

  /** Most fields are valid, so that a fault comes at any depth. */
  @Provide
  Arbitrary<List<Frame>> frames() {
    Arbitrary<Integer> flags =
        Arbitraries.frequencyOf(
            Tuple.of(30, Arbitraries.just(0)),
            Tuple.of(2, Arbitraries.just(END)),
            Tuple.of(2, Arbitraries.of(1, 3, 6, 0x200, 0x202, 0x8000)));
    Arbitrary<byte[]> data =
        Arbitraries.frequencyOf(
                Tuple.of(4, Arbitraries.just((byte) 0)), Tuple.of(1, Arbitraries.bytes()))
            .array(byte[].class)
            .ofMaxSize(24);
    return Combinators.combine(
            flags, rarely(100, 0xff), rarely(1 << 24, Integer.MAX_VALUE), data, rarely(1, 12))
        .as(Frame::new)
        .list()
        .ofMaxSize(8)
        .withoutEdgeCases();
  }

  private static Arbitrary<Integer> rarely(int from, int to) {
    return Arbitraries.frequencyOf(
        Tuple.of(40, Arbitraries.just(0)), Tuple.of(1, Arbitraries.integers().between(from, to)));
  }
}
