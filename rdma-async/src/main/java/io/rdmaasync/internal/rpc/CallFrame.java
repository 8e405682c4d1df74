package io.rdmaasync.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.rdmaasync.RemoteMemory;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** What the two ends say to each other after their greetings. {@link FrameFormat} has the bytes. */
sealed interface CallFrame {
  /** How a request's or reply's bytes travel. The order is that of the numbers on the wire. */
  enum BodyMode {
    /** In the frame. */
    INLINE,
    /** In a message of their own, between an empty message and the frame. */
    SEPARATE,
    /** By the server's read or write. */
    TRANSFER
  }

  /** Why a call has no reply. The order is that of the numbers on the wire. */
  enum Reason {
    /** The handler failed it, with a text for the caller. */
    FAILED,
    REPLY_TOO_LARGE,
    /** It was cancelled, or passed its deadline. */
    STOPPED,
    SHUTTING_DOWN,
    /** There is no memory to read the request into, so the client is to send it as a copy. */
    NO_MEMORY,
    HANDLER_THREW,
    NO_REPLY,
    /** The reply's memory was closed before it was written. */
    REPLY_CLOSED,
    /** The server was closed while the handler ran. */
    SERVER_CLOSED
  }

  /**
   * A request's or reply's bytes.
   *
   * @param bytes null for a transfer, and for a separate message that its sender withdrew
   */
  record Body(BodyMode mode, int length, @Nullable MemorySegment bytes) {
    static Body copied(MemorySegment bytes) {
      int length = (int) bytes.byteSize();
      return new Body(
          length <= FrameFormat.MAX_INLINE_BYTES ? BodyMode.INLINE : BodyMode.SEPARATE,
          length,
          bytes);
    }

    static Body transferred(int length) {
      return new Body(BodyMode.TRANSFER, length, null);
    }

    boolean isWithdrawn() {
      return mode == BodyMode.SEPARATE && bytes == null;
    }

    /** Returns the bytes of a body that was decoded, which fill an array of their own. */
    byte[] array() {
      return (byte[]) requireNonNull(bytes).heapBase().orElseThrow();
    }
  }

  /**
   * Opens a call.
   *
   * @param slot names the call until it is answered
   * @param timeoutNanos 0 for none
   * @param source where the server reads the body, if that is a transfer
   * @param target where the server may write the reply
   * @param mayAsk whether the server may {@link Ask} for another target
   */
  record Request(
      int slot,
      Body body,
      int maxReplyBytes,
      long timeoutNanos,
      @Nullable RemoteMemory source,
      @Nullable RemoteMemory target,
      boolean mayAsk)
      implements CallFrame {}

  /** Asks the client, once for a call, where to write a reply of this length. */
  record Ask(int slot, int length) implements CallFrame {}

  /** Answers an {@link Ask}. Without a target, the reply is to be copied. */
  record Grant(int slot, @Nullable RemoteMemory target) implements CallFrame {}

  record Reply(int slot, Body body) implements CallFrame {}

  record Failure(int slot, Reason reason, int neededBytes, String text) implements CallFrame {
    Failure(int slot, Reason reason) {
      this(slot, reason, 0, "");
    }
  }

  record Cancel(int slot) implements CallFrame {}

  /** Says that the server will run no further call. */
  record Closing() implements CallFrame {}

  /** Returns the frame's body if that is a separate message. */
  static @Nullable Body separateBody(CallFrame frame) {
    Body body =
        switch (frame) {
          case Request request -> request.body();
          case Reply reply -> reply.body();
          default -> null;
        };
    return body != null && body.mode() == BodyMode.SEPARATE ? body : null;
  }
}
