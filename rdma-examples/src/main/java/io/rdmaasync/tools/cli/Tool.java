package io.rdmaasync.tools.cli;

import java.util.Optional;
import picocli.CommandLine.Model.CommandSpec;

/** A command: a class with picocli's annotations and a public constructor without arguments. */
public interface Tool {
  /**
   * Does the work. Returning means exit code 0. Whatever it throws becomes one line on stderr and
   * the code that {@link ToolException#from} gives.
   */
  void run(Console console) throws Exception;

  /** Adds any flags that are not declared by annotations. */
  default void addFlags(CommandSpec command) {}

  /** Explains why this command lacks a flag that a similar program has, if that is known. */
  default Optional<String> whyNot(String flag) {
    return Optional.empty();
  }
}
