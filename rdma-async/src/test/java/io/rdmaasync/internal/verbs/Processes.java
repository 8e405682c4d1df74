package io.rdmaasync.internal.verbs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.conformance.Await;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Runs other programs for a test. */
public final class Processes {
  private Processes() {}

  /** Runs a script that must succeed, and returns its output. */
  public static String shell(String script) {
    return run(List.of("sh", "-ec", script));
  }

  /** Runs a class of the tests in a new JVM, behind a wrapping command such as env. */
  static String java(List<String> wrapper, boolean nativeAccess, Class<?> main, String argument) {
    List<String> command = new ArrayList<>(wrapper);
    command.add(System.getProperty("java.home") + "/bin/java");
    command.add("--illegal-native-access=deny");
    if (nativeAccess) {
      command.add("--enable-native-access=ALL-UNNAMED");
    }
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName(), argument));
    return run(command);
  }

  private static String run(List<String> command) {
    try {
      List<String> limited =
          new ArrayList<>(List.of("timeout", "" + 2 * Await.PATIENCE.toSeconds()));
      limited.addAll(command);
      Process process = new ProcessBuilder(limited).redirectErrorStream(true).start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      assertThat(process.waitFor()).as("%s printed: %s", command.getLast(), output).isZero();
      return output;
    } catch (IOException | InterruptedException e) {
      throw new AssertionError(e);
    }
  }
}
