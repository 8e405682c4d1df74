package io.rdmaasync.tools.cli;

import java.io.PrintStream;
import org.jspecify.annotations.Nullable;

/**
 * Adds a command's advice to one of the library's warnings. When a client speaks another protocol,
 * the library only logs that, and it cannot know which flag of the command would help.
 */
public final class LibraryWarnings {
  private static final String WRONG_PROTOCOL = "the peer does not speak";

  private volatile String advice = "";

  LibraryWarnings() {}

  /** Sets what to say when a peer speaks another protocol. */
  public void adviseOnWrongProtocol(String text) {
    advice = text;
  }

  /** Returns the stream for the logger, which writes each warning with one {@code println}. */
  PrintStream addTo(PrintStream err) {
    return new PrintStream(err, true, err.charset()) {
      @Override
      public void println(@Nullable String line) {
        boolean applies = line != null && line.contains(WRONG_PROTOCOL) && !advice.isEmpty();
        super.println(applies ? line + ". " + advice : line);
      }
    };
  }
}
