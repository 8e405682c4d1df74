package io.rdmaasync.internal.rpc;

import io.rdmaasync.CallException;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.PrintableText;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Makes the exceptions for one client's failed calls.
 *
 * @param server its address, as text
 */
record CallFailures(String server) {
  static final String SHUTTING_DOWN = "the server is shutting down";
  static final String HOW_TO_ANSWER =
      "it must call reply or fail, or else replyLater() if it answers after returning";
  static final String REPLY_CLOSED = "its handler closed the reply's memory before that was sent";

  CallException of(Kind kind, String why, boolean mayHaveRun, @Nullable Throwable cause) {
    return new CallException(kind, message(why, mayHaveRun), cause, server, mayHaveRun, null, null);
  }

  CallException notRun(Kind kind, String why) {
    return of(kind, why, false, null);
  }

  CallException because(RdmaException cause, boolean mayHaveRun) {
    return of(cause.kind(), String.valueOf(cause.getMessage()), mayHaveRun, cause);
  }

  /** Returns what the server's answer means, for a call that took so many bytes of reply. */
  CallException answered(CallFrame.Failure answer, int maxReplyBytes, UnaryOperator<String> named) {
    String text = PrintableText.of(answer.text());
    record Meaning(Kind kind, boolean mayHaveRun, String why) {
      Meaning(String handlersFault) {
        this(Kind.HANDLER_FAILED, true, handlersFault);
      }
    }
    Meaning meaning =
        switch (answer.reason()) {
          case FAILED -> new Meaning("its handler says: " + text);
          case HANDLER_THREW -> new Meaning("its handler threw an exception; see the server's log");
          case NO_REPLY -> new Meaning("its handler returned without an answer; " + HOW_TO_ANSWER);
          case REPLY_CLOSED -> new Meaning(REPLY_CLOSED);
          case REPLY_TOO_LARGE ->
              new Meaning(Kind.TOO_LARGE, true, tooLarge(answer.neededBytes(), maxReplyBytes));
          case STOPPED -> new Meaning(Kind.TIMEOUT, true, "its deadline passed on the server");
          case SERVER_CLOSED ->
              new Meaning(Kind.PEER_LOST, true, "the server was closed while its handler ran");
          case SHUTTING_DOWN -> new Meaning(Kind.PEER_CLOSED, false, SHUTTING_DOWN);
          case NO_MEMORY -> new Meaning(Kind.RESOURCES, false, "the server has no memory for it");
        };
    return new CallException(
        meaning.kind,
        message(named.apply(meaning.why), meaning.mayHaveRun),
        null,
        server,
        meaning.mayHaveRun,
        answer.reason() == CallFrame.Reason.FAILED ? text : null,
        answer.reason() == CallFrame.Reason.REPLY_TOO_LARGE ? answer.neededBytes() : null);
  }

  private static String tooLarge(int bytes, int maxReplyBytes) {
    return "its reply has %d bytes, ".formatted(bytes)
        + (bytes > maxReplyBytes
            ? "but the reply buffer and maxBodyBytes allow only " + maxReplyBytes
            : "which is above the server's maxBodyBytes; raise the limit there");
  }

  private String message(String why, boolean mayHaveRun) {
    return "a call to %s %s: %s".formatted(server, mayHaveRun ? "failed" : "was not run", why);
  }
}
