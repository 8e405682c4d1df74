package io.rdmaasync.bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.IntSupplier;

/** Runs a program's server in a second JVM, which ends when the first does. */
final class SecondProcess {
  private static final String IS_SECOND = "bench.secondProcess";

  /** The second process reads this one's output to it, so that must stay open. */
  private static Process second;

  private SecondProcess() {}

  /**
   * Starts the same program again, and returns the port on which it listens. In that process this
   * call starts the server, and never returns.
   */
  static int listen(Class<?> main, String[] args, IntSupplier server) {
    try {
      if (Boolean.getBoolean(IS_SECOND)) {
        System.out.println(server.getAsInt());
        System.in.readAllBytes();
        Runtime.getRuntime().halt(0);
      }
      List<String> command = Programs.java(main, (Object[]) args);
      command.add(1, "-D" + IS_SECOND + "=true");
      second = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      return Integer.parseInt(second.inputReader().readLine());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
