package io.rdmaasync.internal.monitor;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.testing.Jvm;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Runs a test's body in a new JVM, since JFR, JMX and the log's levels belong to the process. */
final class ChildProgram {
  private ChildProgram() {}

  /** Gives the program the folder as its argument, and requires it to exit with 0. */
  static void run(Class<?> main, Path folder, String... flags) throws Exception {
    Path output = folder.resolve("output.txt");
    ProcessBuilder builder = Jvm.of(main.getName(), folder.toString());
    builder.command().addAll(1, List.of(flags));
    builder.command().add(1, "-Drdma.patience=" + PATIENCE.toSeconds());
    Process child = builder.redirectErrorStream(true).redirectOutput(output.toFile()).start();
    try {
      boolean ended = child.waitFor(PATIENCE.multipliedBy(2));
      assertThat(ended && child.exitValue() == 0).as("%s", Files.readString(output)).isTrue();
    } finally {
      child.destroyForcibly();
    }
  }
}
