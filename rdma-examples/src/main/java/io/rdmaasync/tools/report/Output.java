package io.rdmaasync.tools.report;

import java.io.PrintWriter;

/** Where the CSV or the HTML page goes. */
sealed interface Output permits Output.Stream, OutputFile {
  /** Writes the whole content. */
  void write(String content);

  /** Standard output. It cannot be rewritten as a file can, so it gets each result only once. */
  record Stream(PrintWriter out) implements Output {
    @Override
    public void write(String content) {
      out.print(content);
      out.flush();
    }
  }
}
