package io.rdmaasync.internal.rpc;

import io.rdmaasync.CallException;
import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;
import io.rdmaasync.internal.runtime.PrintableText;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The failure of one call. */
final class CallFailure extends CallException {
  static final String SHUTTING_DOWN = "the server is shutting down";

  private static final long serialVersionUID = 1;

  private final String server;
  private final boolean mayHaveRun;
  private @Nullable String handlerError;
  private int neededBytes = -1;

  CallFailure(String server, Kind kind, String why, boolean mayHaveRun, @Nullable Throwable cause) {
    super(
        kind,
        "a call to %s %s: %s".formatted(server, mayHaveRun ? "failed" : "was not run", why),
        cause);
    this.server = server;
    this.mayHaveRun = mayHaveRun;
  }

  static CallFailure because(String server, RdmaException cause, boolean mayHaveRun) {
    return new CallFailure(
        server, cause.kind(), String.valueOf(cause.getMessage()), mayHaveRun, cause);
  }

  /** Returns what the server's answer means, for a call that took so many bytes of reply. */
  static CallFailure answered(
      String server, UnaryOperator<String> named, CallFrame.Failure answer, int maxReplyBytes) {
    String text = PrintableText.of(answer.text());
    record Meaning(Kind kind, boolean mayHaveRun, String why) {}
    Meaning meaning =
        switch (answer.reason()) {
          case HANDLER_FAILED -> new Meaning(Kind.REJECTED, true, "its handler threw " + text);
          case REPLY_TOO_LARGE ->
              new Meaning(
                  Kind.RECEIVE_TOO_SMALL,
                  true,
                  "its reply has %d bytes, but the reply buffer and maxBodyBytes allow only %d"
                      .formatted(answer.neededBytes(), maxReplyBytes));
          case STOPPED -> new Meaning(Kind.TIMEOUT, true, "its deadline passed on the server");
          case SHUTTING_DOWN -> new Meaning(Kind.PEER_CLOSED, false, SHUTTING_DOWN);
          case NO_MEMORY ->
              new Meaning(Kind.RESOURCES, false, "the server has no memory for it: " + text);
        };
    var failure =
        new CallFailure(server, meaning.kind, named.apply(meaning.why), meaning.mayHaveRun, null);
    if (answer.reason() == CallFrame.Reason.HANDLER_FAILED) {
      failure.handlerError = text;
    } else if (answer.reason() == CallFrame.Reason.REPLY_TOO_LARGE) {
      failure.neededBytes = answer.neededBytes();
    }
    return failure;
  }

  @Override
  public Optional<String> operation() {
    return Optional.of("call");
  }

  @Override
  public Optional<String> peer() {
    return Optional.of(server);
  }

  @Override
  public boolean mayHaveTakenEffect() {
    return mayHaveRun;
  }

  @Override
  public Optional<String> handlerError() {
    return Optional.ofNullable(handlerError);
  }

  @Override
  public OptionalInt neededBytes() {
    return neededBytes < 0 ? OptionalInt.empty() : OptionalInt.of(neededBytes);
  }
}
