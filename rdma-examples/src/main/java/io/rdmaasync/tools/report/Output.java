package io.rdmaasync.tools.report;

import java.io.PrintWriter;

/** Where the CSV or the HTML page goes. */
sealed interface Output permits Output.Stream, OutputFile {
  /** Writes the whole content. */
  void write(String content);

  /** Standard output, which cannot be rewritten, and so gets each result once. */
  record Stream(PrintWriter out) implements Output {
    @Override
    public void write(String content) {
      out.print(content);
      out.flush();
    }
  }
}
