package io.rdmaasync.internal.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.Unpooled;
import io.rdmaasync.RdmaException;
import io.rdmaasync.internal.runtime.PrintableText;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * On any bytes, a decoder throws nothing but an {@link RdmaException}, holds back a bounded number,
 * lets only printable text through, and does not care how TCP cut them up.
 */
public final class DecoderFuzzTarget {
  private DecoderFuzzTarget() {}

  public static void fuzzerTestOneInput(byte[] input) {
    check(input, HandshakeDecoder::new, DecoderFuzzTarget::encode);
    check(input, () -> RdmappMessage::decode, RdmappMessage::encode);
  }

  private static <M> void check(
      byte[] input, Supplier<FramedSocket.Decoder<M>> decoders, Function<M, byte[]> encoder) {
    var whole = feed(input, input.length, decoders.get(), encoder);
    var pieces = feed(input, 1 + input.length / 64, decoders.get(), encoder);
    require(whole.equals(pieces), "the cuts changed the result");
  }

  private static <M> List<String> feed(
      byte[] input, int step, FramedSocket.Decoder<M> decoder, Function<M, byte[]> encoder) {
    var results = new ArrayList<String>();
    var in = Unpooled.wrappedBuffer(input).clear();
    try {
      while (in.writerIndex() < input.length) {
        in.writerIndex(Math.min(input.length, in.writerIndex() + step));
        for (M message = decoder.decode(in); message != null; message = decoder.decode(in)) {
          results.add(HexFormat.of().formatHex(encoder.apply(message)));
        }
        require(
            in.readableBytes() < HandshakeFrame.HEADER_BYTES + HandshakeFrame.MAX_BODY_BYTES,
            "unbounded");
      }
    } catch (RdmaException e) {
      results.add(e.getMessage());
    }
    return results;
  }

  private static byte[] encode(HandshakeFrame frame) {
    if (frame instanceof HandshakeFrame.Abort abort) {
      require(abort.reason().chars().noneMatch(Character::isISOControl), "a control character");
      require(abort.reason().getBytes(UTF_8).length <= PrintableText.MAX_BYTES, "too much text");
    }
    return frame.encode();
  }

  private static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new AssertionError(otherwise);
    }
  }
}
