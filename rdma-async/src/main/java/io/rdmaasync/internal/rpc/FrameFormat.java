package io.rdmaasync.internal.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.RemoteMemory;
import io.rdmaasync.internal.rpc.CallFrame.Body;
import io.rdmaasync.internal.rpc.CallFrame.BodyMode;
import io.rdmaasync.internal.rpc.CallFrame.Reason;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CodingErrorAction;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of a {@link CallFrame}. The decoder checks all that needs no knowledge of the calls.
 */
// The enums say that their order is the wire's, and each buffer here has a whole array of its own.
@SuppressWarnings({"EnumOrdinal", "ByteBufferBackingArray"})
final class FrameFormat {
  /** Up to here, copying a body costs less than a transfer does. */
  static final int MAX_INLINE_BYTES = 8 << 10;

  static final int MAX_BODY_BYTES = 1 << 30;
  static final int MAX_TEXT_BYTES = 1024;

  /** Room for a request's fields and the largest inline body. */
  static final int MAX_FRAME_BYTES = MAX_INLINE_BYTES + 64;

  private static final int REQUEST = 1;
  private static final int REPLY = 2;
  private static final int FAILURE = 3;
  private static final int CANCEL = 4;
  private static final int CLOSING = 5;
  private static final int ASK = 6;
  private static final int GRANT = 7;

  private static final int HEADER_BYTES = 8;

  private static final int REQUEST_BYTES = HEADER_BYTES + 12;
  private static final int ADDRESS_BYTES = 12;
  private static final int HAS_TARGET = 4;
  private static final int MAY_ASK = 8;
  private static final BodyMode[] MODES = BodyMode.values();
  private static final Reason[] REASONS = Reason.values();

  private FrameFormat() {}

  static byte[] encode(CallFrame frame) {
    return switch (frame) {
      case CallFrame.Request request -> encode(request);
      case CallFrame.Reply(int slot, Body body) ->
          withBody(
              header(inlineBytes(body), REPLY, body.mode().ordinal(), slot, body.length()), body);
      case CallFrame.Failure(int slot, Reason reason, int neededBytes, String text) -> {
        ByteBuffer cut = cut(text);
        yield header(cut.remaining(), FAILURE, reason.ordinal(), slot, neededBytes)
            .put(cut)
            .array();
      }
      case CallFrame.Cancel(int slot) -> header(0, CANCEL, 0, slot, 0).array();
      case CallFrame.Closing() -> header(0, CLOSING, 0, 0, 0).array();
      case CallFrame.Ask(int slot, int length) -> header(0, ASK, 0, slot, length).array();
      case CallFrame.Grant(int slot, RemoteMemory target) ->
          target == null
              ? header(0, GRANT, 0, slot, 0).array()
              : header(ADDRESS_BYTES, GRANT, 0, slot, (int) target.length())
                  .putLong(target.address())
                  .putInt(target.key())
                  .array();
    };
  }

  private static byte[] encode(CallFrame.Request request) {
    Body body = request.body();
    RemoteMemory source = request.source();
    RemoteMemory target = request.target();
    int rest =
        (REQUEST_BYTES - HEADER_BYTES)
            + (source == null ? 0 : ADDRESS_BYTES)
            + (target == null ? 0 : ADDRESS_BYTES)
            + (target != null && request.mayAsk() ? Integer.BYTES : 0)
            + inlineBytes(body);
    int detail =
        body.mode().ordinal()
            | (target == null ? 0 : HAS_TARGET)
            | (request.mayAsk() ? MAY_ASK : 0);
    ByteBuffer out = header(rest, REQUEST, detail, request.slot(), body.length());
    out.putInt(request.maxReplyBytes()).putLong(request.timeoutNanos());
    if (source != null) {
      out.putLong(source.address()).putInt(source.key());
    }
    if (target != null) {
      if (request.mayAsk()) {
        out.putInt((int) target.length());
      }
      out.putLong(target.address()).putInt(target.key());
    }
    return withBody(out, body);
  }

  private static ByteBuffer header(int rest, int type, int detail, int slot, int length) {
    return ByteBuffer.allocate(HEADER_BYTES + rest)
        .put((byte) type)
        .put((byte) detail)
        .putChar((char) slot)
        .putInt(length);
  }

  private static int inlineBytes(Body body) {
    return body.mode() == BodyMode.INLINE ? body.length() : 0;
  }

  private static byte[] withBody(ByteBuffer out, Body body) {
    byte[] frame = out.array();
    if (body.mode() == BodyMode.INLINE) {
      MemorySegment.copy(
          requireNonNull(body.bytes()),
          ValueLayout.JAVA_BYTE,
          0,
          frame,
          out.position(),
          body.length());
    }
    return frame;
  }

  /** Returns as many whole characters as the limit has room for. */
  private static ByteBuffer cut(String text) {
    var out = ByteBuffer.allocate((int) Math.min(MAX_TEXT_BYTES, 3L * text.length()));
    UTF_8
        .newEncoder()
        .onMalformedInput(CodingErrorAction.REPLACE)
        .encode(CharBuffer.wrap(text), out, true);
    return out.flip();
  }

  /**
   * Reads a frame.
   *
   * @param separate the body that came just before it, if one did
   * @throws RdmaException as {@code PROTOCOL}, and nothing else
   */
  static CallFrame decode(byte[] message, byte @Nullable [] separate) {
    try {
      return decode(ByteBuffer.wrap(message), separate);
    } catch (BufferUnderflowException e) {
      throw malformed("a frame of " + message.length + " bytes has no room for its fields");
    }
  }

  private static CallFrame decode(ByteBuffer in, byte @Nullable [] separate) {
    int type = Byte.toUnsignedInt(in.get());
    int detail = Byte.toUnsignedInt(in.get());
    int slot = in.getChar();
    int length = size(in.getInt());
    return switch (type) {
      case REQUEST -> request(in, detail, slot, length, separate);
      case REPLY -> new CallFrame.Reply(slot, body(in, mode(detail), length, separate));
      case FAILURE -> failure(in, detail, slot, length);
      case CANCEL, CLOSING -> {
        if (detail != 0 || length != 0 || in.hasRemaining() || (type == CLOSING && slot != 0)) {
          throw malformed("a frame of type " + type + " has more than it should");
        }
        yield type == CANCEL ? new CallFrame.Cancel(slot) : new CallFrame.Closing();
      }
      case ASK, GRANT -> {
        RemoteMemory target = type == GRANT && length > 0 ? range(in, length) : null;
        boolean needsLength = type == ASK || target != null;
        if (detail != 0 || in.hasRemaining() || (needsLength && length <= MAX_INLINE_BYTES)) {
          throw malformed("a frame of type " + type + " has a field that it cannot have");
        }
        yield type == ASK ? new CallFrame.Ask(slot, length) : new CallFrame.Grant(slot, target);
      }
      default -> throw malformed("there is no frame of type " + type);
    };
  }

  private static CallFrame request(
      ByteBuffer in, int detail, int slot, int length, byte @Nullable [] separate) {
    BodyMode mode = mode(detail & ~(HAS_TARGET | MAY_ASK));
    int maxReplyBytes = size(in.getInt());
    long timeoutNanos = in.getLong();
    if (timeoutNanos < 0) {
      throw malformed("a time-out is negative");
    }
    RemoteMemory source = mode == BodyMode.TRANSFER ? range(in, length) : null;
    boolean mayAsk = (detail & MAY_ASK) != 0;
    RemoteMemory target =
        (detail & HAS_TARGET) == 0 ? null : range(in, mayAsk ? size(in.getInt()) : maxReplyBytes);
    Body body = body(in, mode, length, separate);
    return new CallFrame.Request(slot, body, maxReplyBytes, timeoutNanos, source, target, mayAsk);
  }

  private static CallFrame failure(ByteBuffer in, int reason, int slot, int neededBytes) {
    if (reason >= REASONS.length || in.remaining() > MAX_TEXT_BYTES) {
      throw malformed(
          "a failure has the reason %d and %d bytes of text".formatted(reason, in.remaining()));
    }
    return new CallFrame.Failure(slot, REASONS[reason], neededBytes, UTF_8.decode(in).toString());
  }

  private static Body body(ByteBuffer in, BodyMode mode, int length, byte @Nullable [] separate) {
    boolean inline = mode == BodyMode.INLINE;
    if (inline != (length <= MAX_INLINE_BYTES)
        || in.remaining() != (inline ? length : 0)
        || (separate != null && (mode != BodyMode.SEPARATE || separate.length != length))) {
      throw malformed("a body of %d bytes did not come as its frame says".formatted(length));
    }
    byte[] bytes = inline ? Arrays.copyOfRange(in.array(), in.position(), in.limit()) : separate;
    return new Body(mode, length, bytes == null ? null : MemorySegment.ofArray(bytes));
  }

  private static BodyMode mode(int number) {
    if (number >= MODES.length) {
      throw malformed("a frame has the unknown flags 0x%x".formatted(number));
    }
    return MODES[number];
  }

  private static RemoteMemory range(ByteBuffer in, int length) {
    try {
      return RemoteMemory.of(in.getLong(), length, in.getInt());
    } catch (IllegalArgumentException e) {
      throw malformed("a buffer wraps around the end of memory");
    }
  }

  private static int size(int bytes) {
    if (bytes < 0 || bytes > MAX_BODY_BYTES) {
      throw malformed("a length of %d bytes is above 1 GiB".formatted(bytes & 0xffffffffL));
    }
    return bytes;
  }

  static RdmaException malformed(String what) {
    return new RdmaException(Kind.PROTOCOL, "the peer broke the format of calls: " + what);
  }
}
