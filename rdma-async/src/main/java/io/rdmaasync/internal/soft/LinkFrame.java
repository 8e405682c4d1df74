package io.rdmaasync.internal.soft;

import io.rdmaasync.internal.provider.Opcode;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * The header of a frame on a {@link FramedLink}, and its decoder. docs/wire-formats.md has the
 * format.
 */
final class LinkFrame {
  static final int SEND = 1;
  static final int SEND_WITH_IMMEDIATE = 2;
  static final int WRITE = 3;
  static final int WRITE_WITH_IMMEDIATE = 4;
  static final int READ = 5;
  static final int FETCH_AND_ADD = 6;
  static final int COMPARE_AND_SWAP = 7;

  /** More bytes of the current send or write. */
  static final int MORE = 8;

  static final int READ_REPLY = 9;
  static final int ATOMIC_REPLY = 10;

  /** Carries only the acknowledgement and the credit, which every frame has. */
  static final int COUNTS = 11;

  /** Asks a peer with a shared receive queue to reserve receives, and to give credit for them. */
  static final int ASK = 12;

  /** Asks for an answer at once, since the sender's retries are used up. */
  static final int INSIST = 13;

  /** Answers {@link #INSIST}. The send fails unless this frame brings credit for it. */
  static final int NOT_READY = 14;

  /** Says that the oldest unacknowledged request has failed. No frame follows it. */
  static final int ERROR = 15;

  static final int COMMON_BYTES = 12;
  static final int MAX_HEADER_BYTES = 48;
  static final int MAX_PAYLOAD_BYTES = 1 << 20;

  private static final List<Opcode> OPCODES =
      List.of(
          Opcode.SEND,
          Opcode.SEND_WITH_IMMEDIATE,
          Opcode.WRITE,
          Opcode.WRITE_WITH_IMMEDIATE,
          Opcode.READ,
          Opcode.FETCH_AND_ADD,
          Opcode.COMPARE_AND_SWAP);

  int type;
  int payloadBytes;

  /**
   * How many of the receiver's requests the frame's sender has carried out, since the link began.
   */
  int acknowledged;

  /** How many receives of the frame's sender the receiver may use, since the link began. */
  int credit;

  // Only a request's first frame has these.
  long length;
  int immediate;
  long address;
  int key;
  long operand;
  long replacement;

  /** An atomic's old value, a count of receives, or a status. */
  long value;

  static int typeOf(Opcode opcode) {
    return switch (opcode) {
      case SEND -> SEND;
      case SEND_WITH_IMMEDIATE -> SEND_WITH_IMMEDIATE;
      case WRITE -> WRITE;
      case WRITE_WITH_IMMEDIATE -> WRITE_WITH_IMMEDIATE;
      case READ -> READ;
      case FETCH_AND_ADD -> FETCH_AND_ADD;
      case COMPARE_AND_SWAP -> COMPARE_AND_SWAP;
    };
  }

  Opcode opcode() {
    return OPCODES.get(type - SEND);
  }

  static void putCommon(ByteBuffer out, int type, int payloadBytes, int acknowledged, int credit) {
    out.putInt(type << 24 | payloadBytes).putInt(acknowledged).putInt(credit);
  }

  /** Writes what follows the common part in a request's first frame. */
  static void putRequest(ByteBuffer out, WorkRequest request) {
    out.putInt((int) request.length).putInt(request.immediate);
    if (!request.opcode.isSend()) {
      out.putLong(request.remoteAddress).putInt(request.remoteKey);
    }
    if (request.opcode.isAtomic()) {
      out.putLong(request.operand).putLong(request.replacement);
    }
  }

  /** Reads a header, or reads nothing and returns false if it is not all there. */
  boolean decode(ByteBuffer in) throws ProtocolException {
    if (in.remaining() < COMMON_BYTES) {
      return false;
    }
    type = Byte.toUnsignedInt(in.get(in.position()));
    if (in.remaining() < headerBytes(type)) {
      return false;
    }
    payloadBytes = in.getInt() & 0xffffff;
    acknowledged = in.getInt();
    credit = in.getInt();
    if (type <= COMPARE_AND_SWAP) {
      decodeRequest(in);
    } else if (headerBytes(type) > COMMON_BYTES) {
      value = in.getLong();
    }
    boolean carries = type <= WRITE_WITH_IMMEDIATE || type == MORE || type == READ_REPLY;
    if (payloadBytes > (carries ? MAX_PAYLOAD_BYTES : 0)) {
      throw new ProtocolException("a frame of type " + type + " has " + payloadBytes + " bytes");
    }
    return true;
  }

  private void decodeRequest(ByteBuffer in) throws ProtocolException {
    length = Integer.toUnsignedLong(in.getInt());
    immediate = in.getInt();
    if (type >= WRITE) {
      address = in.getLong();
      key = in.getInt();
    }
    if (type >= FETCH_AND_ADD) {
      operand = in.getLong();
      replacement = in.getLong();
    }
    if (length > SoftProvider.MAX_MESSAGE_BYTES || payloadBytes > length) {
      throw new ProtocolException(
          "a message of " + length + " bytes starts with " + payloadBytes + " bytes");
    }
  }

  private static int headerBytes(int type) throws ProtocolException {
    return switch (type) {
      case MORE, READ_REPLY, COUNTS -> COMMON_BYTES;
      case SEND, SEND_WITH_IMMEDIATE, ATOMIC_REPLY, ASK, INSIST, NOT_READY, ERROR ->
          COMMON_BYTES + 8;
      case WRITE, WRITE_WITH_IMMEDIATE, READ -> COMMON_BYTES + 20;
      case FETCH_AND_ADD, COMPARE_AND_SWAP -> MAX_HEADER_BYTES;
      default -> throw new ProtocolException("no frame has type " + type);
    };
  }
}
