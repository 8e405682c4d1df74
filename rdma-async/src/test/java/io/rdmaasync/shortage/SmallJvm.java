package io.rdmaasync.shortage;

import static io.rdmaasync.conformance.Await.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.testing.Jvm;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/**
 * Runs a program in a JVM with small limits of its own. The program exits with 0 if all is well.
 */
public final class SmallJvm {
  /** The limit on open files. */
  public static final int DESCRIPTORS = 256;

  private static String classPath;

  private SmallJvm() {}

  /** Returns the command. Later flags override those of {@link Jvm}. */
  public static ProcessBuilder of(List<String> flags, Class<?> main, String... arguments) {
    ProcessBuilder builder = Jvm.of(main.getName(), arguments);
    List<String> command = builder.command();
    int at = command.indexOf("-cp");
    // Making the jars takes very long in the lab, and no test there uses up the descriptors.
    if (!flags.contains(Checks.ON_VERBS)) {
      command.set(at + 1, classPathOfJars());
    }
    command.addAll(at, flags);
    command.addAll(0, List.of("sh", "-c", "ulimit -n " + DESCRIPTORS + "; exec \"$@\"", "-"));
    return builder;
  }

  /** Runs the program to its end, checks its exit status, and returns what it printed. */
  static String run(List<String> flags, Class<?> main, String... arguments) throws Exception {
    Path log = Files.createTempFile("small-jvm", ".log");
    Process process =
        of(flags, main, arguments).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      boolean ended = process.waitFor(PATIENCE);
      String output = new String(Files.readAllBytes(log), UTF_8);
      assertThat(ended).as("it ended, having printed:%n%s", output).isTrue();
      assertThat(process.exitValue()).as("the exit status after:%n%s", output).isZero();
      return output;
    } finally {
      process.destroyForcibly();
      Files.delete(log);
    }
  }

  /** As users have it. A class in a directory needs a descriptor each time that one is loaded. */
  private static synchronized String classPathOfJars() {
    if (classPath == null) {
      classPath =
          String.join(
              File.pathSeparator,
              Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                  .map(entry -> new File(entry).isDirectory() ? jarOf(entry) : entry)
                  .toList());
    }
    return classPath;
  }

  private static String jarOf(String directory) {
    try {
      File jar = File.createTempFile("classes", ".jar");
      jar.deleteOnExit();
      var tool = ToolProvider.findFirst("jar").orElseThrow();
      assertThat(tool.run(System.out, System.err, "cf0", jar.getPath(), "-C", directory, "."))
          .isZero();
      return jar.getPath();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
