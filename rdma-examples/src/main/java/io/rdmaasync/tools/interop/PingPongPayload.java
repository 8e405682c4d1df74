package io.rdmaasync.tools.interop;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.rdmaasync.tools.cli.ToolException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/**
 * What a pingpong message holds, and the check of {@code -c}. Every server returns what it got, so
 * the client chooses the bytes. A stock server's own check wants a zero at the start of each page.
 */
final class PingPongPayload {
  private static final int PAGE_BYTES = 4096;
  private static final byte STOCK_FILLER = 0x7b;
  private static final int ROUTING_HEADER_BYTES = 40;
  private static final ValueLayout.OfLong WORD =
      JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

  private final MemorySegment expected;
  private boolean changing;

  /** Starts with what a C client sends under {@code -c}. */
  PingPongPayload(MemorySegment expected) {
    this.expected = expected.fill(STOCK_FILLER);
    markPages(expected.byteSize());
  }

  /** Changes to bytes that differ from place to place and from round to round. */
  void fill(int round) {
    long size = expected.byteSize();
    for (long at = 0; at < size; at += Long.BYTES) {
      long word = ((round + 1L) * 0x9e3779b97f4a7c15L + at) * 0xbf58476d1ce4e5b9L;
      word ^= word >>> 29;
      if (at + Long.BYTES <= size) {
        expected.set(WORD, at, word);
      } else {
        for (long tail = at; tail < size; tail++, word >>>= Byte.SIZE) {
          expected.set(JAVA_BYTE, tail, (byte) word);
        }
      }
    }
    markPages(size);
  }

  /** Checks a client's message. The first one shows which kind of client it is. */
  void checkRequest(MemorySegment message, int round, boolean fromGo) {
    if (round == 0 && fromGo) {
      // The Go port sets only the zero at the start of each page, and omits one near the end.
      expected.copyFrom(message);
      markPages(expected.byteSize() - ROUTING_HEADER_BYTES);
    } else if (round == 0) {
      recognize(message);
    } else if (changing) {
      fill(round);
    }
    check(message, round, round == 0 && fromGo ? "; the Go client needs -c too" : "");
  }

  /** Checks that the message is the one that was sent. */
  void checkReply(MemorySegment message, int round) {
    check(message, round, "");
  }

  private void recognize(MemorySegment message) {
    long fillers = 0;
    for (long at = 0; at < message.byteSize(); at++) {
      fillers += message.get(JAVA_BYTE, at) == STOCK_FILLER ? 1 : 0;
    }
    changing = 2 * fillers < message.byteSize();
    if (changing) {
      fill(0);
    } else if (message.get(JAVA_BYTE, 0) == STOCK_FILLER) {
      // A C client without -c sends only the filler, with no zeros.
      expected.fill(STOCK_FILLER);
    }
  }

  private void check(MemorySegment message, int round, String advice) {
    long at = message.mismatch(expected);
    if (at >= 0) {
      throw ToolException.failed(
          "invalid data in page %s of message %s: byte %s is 0x%02x, but should be 0x%02x%s"
              .formatted(
                  at / PAGE_BYTES,
                  round + 1,
                  at,
                  message.get(JAVA_BYTE, at),
                  expected.get(JAVA_BYTE, at),
                  advice));
    }
  }

  private void markPages(long end) {
    for (long at = 0; at < end; at += PAGE_BYTES) {
      expected.set(JAVA_BYTE, at, (byte) 0);
    }
  }
}
