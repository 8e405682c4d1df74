package io.rdmaasync.tools.report;

import io.rdmaasync.tools.cli.Console;
import io.rdmaasync.tools.cli.FlagGroup;
import io.rdmaasync.tools.cli.Usage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say where results go. */
@FlagGroup(FlagGroup.Kind.OUTPUT)
public final class OutputFlags {
  private static final Path STDOUT = Path.of("-");

  @Option(names = "--json", description = "Print the result as JSON, in place of the text.")
  private boolean json;

  @Option(
      names = "--csv",
      paramLabel = "FILE",
      description = "Also write the results to this CSV file; - is stdout, in place of the text.")
  private @Nullable Path csv;

  @Option(
      names = "--report",
      paramLabel = "FILE.html",
      description = "Also write one web page with the settings, the machine and the results.")
  private @Nullable Path html;

  /** Returns a report, having refused any file that cannot be written. */
  public Report open(Console console, String command, MachineFacts machine) {
    boolean csvToStdout = STDOUT.equals(csv);
    boolean htmlToStdout = STDOUT.equals(html);
    var report = new Report(console, command, machine, json, !takesStdout());
    report.guard(
        () -> {
          Usage.require(
              csv == null || html == null || !same(csv, html),
              "--csv and --report name the same file");
          Usage.require(
              !json || !(csvToStdout || htmlToStdout),
              "--json takes stdout, so give --csv and --report a file, not -");
          report.writeTo(output("--csv", csv, console), output("--report", html, console));
        });
    return report;
  }

  /** Returns whether stdout gets JSON, CSV or the page, in place of the text. */
  public boolean takesStdout() {
    return json || STDOUT.equals(csv) || STDOUT.equals(html);
  }

  private static @Nullable Output output(String flag, @Nullable Path path, Console console) {
    if (path == null) {
      return null;
    }
    return path.equals(STDOUT) ? new Output.Stream(console.out()) : OutputFile.check(flag, path);
  }

  /** Returns whether {@code --csv} or {@code --report} names this file. */
  public boolean writes(Path file) {
    return (csv != null && same(csv, file)) || (html != null && same(html, file));
  }

  /** Returns whether two names lead to one file, which need not exist yet. */
  public static boolean same(Path a, Path b) {
    try {
      return Files.isSameFile(a, b) && (Files.isRegularFile(a) || !Files.exists(a));
    } catch (IOException missing) {
      return a.toAbsolutePath().normalize().equals(b.toAbsolutePath().normalize());
    }
  }
}
