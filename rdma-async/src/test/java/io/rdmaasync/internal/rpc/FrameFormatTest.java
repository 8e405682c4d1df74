package io.rdmaasync.internal.rpc;

import static io.rdmaasync.conformance.Bytes.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import io.rdmaasync.internal.rpc.CallFrame.Reason;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

/** The bytes of greetings and frames, and the decoder on any input. */
class FrameFormatTest {
  private static final HexFormat HEX = HexFormat.of();
  private static final int INLINE = FrameFormat.MAX_INLINE_BYTES;

  @Provide
  Arbitrary<CallFrame> frames() {
    var slots = Arbitraries.integers().between(0, 0xffff);
    var sizes = Arbitraries.integers().between(0, FrameFormat.MAX_BODY_BYTES);
    Arbitrary<Body> bodies =
        Arbitraries.oneOf(
            Arbitraries.integers()
                .between(0, 2 * INLINE)
                .map(length -> Body.copied(MemorySegment.ofArray(pattern(length, length)))),
            Arbitraries.integers()
                .between(INLINE + 1, FrameFormat.MAX_BODY_BYTES)
                .map(Body::transferred));
    var addresses = Arbitraries.longs().between(0, 1L << 62);
    return Arbitraries.oneOf(
        Combinators.combine(
                slots, bodies, sizes, addresses, addresses, Arbitraries.integers().injectNull(0.3))
            .as(FrameFormatTest::request),
        Combinators.combine(slots, bodies).as(CallFrame.Reply::new),
        Combinators.combine(
                slots, Arbitraries.of(Reason.class), sizes, Arbitraries.strings().ofMaxLength(300))
            .as(CallFrame.Failure::new),
        slots.map(CallFrame.Cancel::new),
        Combinators.combine(slots, sizes.filter(size -> size > INLINE)).as(CallFrame.Ask::new),
        Combinators.combine(slots, addresses, sizes)
            .as(
                (slot, address, size) ->
                    new CallFrame.Grant(
                        slot, size > INLINE ? RemoteMemory.of(address, size, slot) : null)),
        Arbitraries.just(new CallFrame.Closing()));
  }

  private static CallFrame request(
      int slot, Body body, int maxReplyBytes, long timeout, long address, Integer targetKey) {
    return new CallFrame.Request(
        slot,
        body,
        maxReplyBytes,
        timeout,
        body.bytes() == null ? RemoteMemory.of(address, body.length(), slot) : null,
        targetKey == null ? null : RemoteMemory.of(address + 1, maxReplyBytes, targetKey),
        slot % 2 == 0);
  }

  /** Returns the messages that carry a frame, as text that shows where they differ. */
  private static List<String> messagesOf(CallFrame frame) {
    String own = HEX.formatHex(FrameFormat.encode(frame));
    Body separate = CallFrame.separateBody(frame);
    if (separate == null) {
      return List.of(own);
    }
    return separate.isWithdrawn()
        ? List.of("", own)
        : List.of("", HEX.formatHex(separate.array()), own);
  }

  /** Returns the frames in the messages, up to the first that is refused. */
  private static List<CallFrame> read(List<String> messages) {
    var reader = new CallFrameReader();
    var frames = new ArrayList<CallFrame>();
    try {
      messages.stream()
          .map(message -> reader.read(HEX.parseHex(message)))
          .filter(Objects::nonNull)
          .forEach(frames::add);
    } catch (RdmaException e) {
      assertThat(e.kind()).isEqualTo(Kind.PROTOCOL);
    }
    return frames;
  }

  /** Whatever the decoder takes is within the limits, and is exactly what the encoder writes. */
  private static void checkAnyInput(List<String> messages) {
    int position = 0;
    for (CallFrame frame : read(messages)) {
      List<String> again = messagesOf(frame);
      if (frame instanceof CallFrame.Failure failure) {
        // Its text need not be UTF-8, and so may not come back the same.
        assertThat(failure.text()).hasSizeLessThanOrEqualTo(FrameFormat.MAX_TEXT_BYTES);
      } else {
        assertThat(again).isEqualTo(messages.subList(position, position + again.size()));
      }
      assertThat(again.getLast().length() / 2).isLessThanOrEqualTo(FrameFormat.MAX_FRAME_BYTES);
      position += again.size();
    }
  }

  @Property(tries = 300)
  void aFrameComesBackAsItWasSent(@ForAll("frames") CallFrame frame) {
    assertThat(read(messagesOf(frame)))
        .singleElement()
        .usingRecursiveComparison()
        .withEqualsForType((a, b) -> a.mismatch(b) == -1, MemorySegment.class)
        .withEqualsForType(RemoteMemory::equals, RemoteMemory.class)
        .isEqualTo(frame);
  }

  @Property(tries = 1500)
  void aDamagedFrameIsRefusedOrIsAnotherFrame(
      @ForAll("frames") CallFrame frame,
      @ForAll @IntRange(max = 47) int position,
      @ForAll byte value,
      @ForAll @IntRange(min = -2, max = 2) int extraBytes) {
    byte[] bytes = FrameFormat.encode(frame);
    bytes[position % bytes.length] = value;
    var messages = new ArrayList<>(messagesOf(frame));
    messages.set(
        messages.size() - 1, HEX.formatHex(Arrays.copyOf(bytes, bytes.length + extraBytes)));
    checkAnyInput(messages);
  }

  @Property(tries = 300)
  void messagesInAnyOrderNeverGiveAFrameAnothersBody(
      @ForAll("frames") CallFrame first, @ForAll("frames") CallFrame second, @ForAll long seed) {
    var messages = new ArrayList<>(messagesOf(first));
    messages.addAll(messagesOf(second));
    Collections.shuffle(messages, new Random(seed));
    checkAnyInput(messages);
  }

  @Property(tries = 500)
  void anyBytesAreRefusedOrUnderstood(@ForAll byte[] bytes) {
    checkAnyInput(List.of(HEX.formatHex(bytes)));
    byte[] greeting = HEX.parseHex("5241434c0003" + HEX.formatHex(bytes));
    try {
      CallGreeting limits = CallGreeting.decode(greeting);
      assertThat(limits.slots()).isBetween(1, CallGreeting.MAX_SLOTS);
      assertThat(greeting).startsWith(limits.encode());
    } catch (RdmaException e) {
      assertThat(e.kind()).isEqualTo(Kind.PROTOCOL);
    }
  }

  @Test
  void theBytesAreThoseOfTheManual() {
    assertThat(CallGreeting.ofClient()).asHexString().isEqualToIgnoringCase("5241434c0003");
    assertThat(HEX.formatHex(new CallGreeting(2, 3, 4, 5).encode()))
        .isEqualTo("5241434c 0003 0002 00000003 00000004 00000005".replace(" ", ""));
    var frames =
        List.of(
            request(7, Body.transferred(0x3000), 0x4000, 9, 0x10, 6),
            new CallFrame.Reply(7, Body.copied(MemorySegment.ofArray(new byte[] {1, 2}))),
            new CallFrame.Failure(7, Reason.REPLY_TOO_LARGE, 5, "a"),
            new CallFrame.Cancel(7),
            new CallFrame.Closing(),
            new CallFrame.Ask(7, 0x3000),
            new CallFrame.Grant(7, RemoteMemory.of(0x10, 0x3000, 6)),
            new CallFrame.Grant(7, null));
    var expected =
        Stream.of(
            "01 06 0007 00003000 00004000 0000000000000009 0000000000000010 00000007"
                + " 0000000000000011 00000006",
            "02 00 0007 00000002 0102",
            "03 01 0007 00000005 61",
            "04 00 0007 00000000",
            "05 00 0000 00000000",
            "06 00 0007 00003000",
            "07 00 0007 00003000 0000000000000010 00000006",
            "07 00 0007 00000000");
    assertThat(frames.stream().map(FrameFormat::encode).map(HEX::formatHex))
        .isEqualTo(expected.map(line -> line.replace(" ", "")).toList());
  }
}
