package io.rdmaasync.tools.cli;

import java.io.PrintWriter;
import java.io.Writer;

/**
 * The streams and signals of a command's process. Commands use this instead of {@code System}, so
 * that tests can run several of them in one JVM.
 *
 * @param out takes the results, and flushes on {@code println} and {@code printf}
 * @param err takes progress, notes and errors
 * @param stop reports Ctrl-C and SIGTERM
 * @param interactive whether {@code err} is a terminal, on which a line can be redrawn
 * @param progress shows on {@code err} how far the work has come
 * @param warnings adds the command's advice to the library's warnings
 */
public record Console(
    PrintWriter out,
    PrintWriter err,
    StopSignal stop,
    boolean interactive,
    Progress progress,
    LibraryWarnings warnings) {
  /** Creates a console on these streams. */
  public Console(PrintWriter out, PrintWriter err, StopSignal stop, boolean interactive) {
    this(
        out,
        err,
        stop,
        interactive,
        new Progress(err, interactive, System::nanoTime),
        new LibraryWarnings());
  }

  /** Returns a console that prints nothing, and stops with this one. */
  public Console silent() {
    var nowhere = new PrintWriter(Writer.nullWriter());
    return new Console(nowhere, nowhere, stop, false);
  }

  /** Prints one line on stderr, with any control characters made harmless. */
  public void note(String text) {
    err.println((interactive ? "\r\033[K" : "") + TextFormat.oneLine(text));
  }
}
