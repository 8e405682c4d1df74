package io.rdmaasync.tools.examples;

import io.rdmaasync.tools.testing.Running;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** An example as a user has it: copied to a folder of their own, and run from its source. */
record CopiedExample(Path file) {
  static final Path SOURCES =
      Path.of(System.getProperty("rdma.root"), "rdma-examples/src/main/examples");

  static CopiedExample of(String name, Path folder) throws IOException {
    Path own = Files.createDirectory(folder.resolve(name));
    return new CopiedExample(
        Files.copy(SOURCES.resolve(name + ".java"), own.resolve(name + ".java")));
  }

  /** Starts it with the library and what that needs on the class path, but none of the tools. */
  Running start(String properties, Object... arguments) {
    String classPath =
        Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(entry -> !entry.contains("rdma-examples"))
            .collect(Collectors.joining(File.pathSeparator));
    var command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                // These shorten the time that the launcher takes to compile the file.
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                classPath));
    command.addAll(List.of(properties.split(" ")));
    command.add(file.toString());
    Arrays.stream(arguments).map(Object::toString).forEach(command::add);
    return Running.process(new ProcessBuilder(command));
  }
}
