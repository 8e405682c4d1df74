package io.rdmaasync.tools.cli;

import picocli.CommandLine.Option;

/** The flag {@code --quiet}, as a picocli mixin. */
@FlagGroup(FlagGroup.Kind.OUTPUT)
public final class QuietFlag {
  @Option(names = "--quiet", description = "Show no progress, only results, warnings and errors.")
  private boolean quiet;

  /** Turns the console's progress off, if the flag was given. */
  public void apply(Console console) {
    if (quiet) {
      console.progress().turnOff();
    }
  }
}
