package io.rdmaasync.testing;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Starts child JVMs on the tests' class path. */
public final class Jvm {
  private Jvm() {}

  /** Returns the command for a main class, with flags for a quick start. */
  public static ProcessBuilder of(String mainClass, String... arguments) {
    var command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Xmx256m",
                "--enable-native-access=ALL-UNNAMED"));
    String archive = System.getProperty("rdma.classArchive");
    if (archive != null) {
      // A child with other flags or another class path does without it, and must not say so.
      command.addAll(List.of("-XX:SharedArchiveFile=" + archive, "-Xlog:cds*=off,aot*=off"));
    }
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), mainClass));
    command.addAll(List.of(arguments));
    return new ProcessBuilder(command);
  }
}
