package io.rdmaasync.tools.cli;

import picocli.CommandLine.Option;

/** The flag {@code --quiet}, as a picocli mixin. */
public final class QuietFlag {
  @Option(names = "--quiet", description = "Show no progress. Results, warnings and errors stay.")
  private boolean quiet;

  /** Turns the console's progress off, if the flag was given. */
  public void apply(Console console) {
    if (quiet) {
      console.progress().turnOff();
    }
  }
}
