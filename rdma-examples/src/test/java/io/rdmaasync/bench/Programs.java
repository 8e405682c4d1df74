package io.rdmaasync.bench;

import io.rdmaasync.tools.testing.Running;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Starts the benchmark's own small programs, each in a fresh JVM, and reads their figures. */
final class Programs {
  static final Path ROOT = Path.of(System.getProperty("rdma.root"));
  static final double MEBIBYTE = 1 << 20;

  private Programs() {}

  static List<String> java(Class<?> main, Object... arguments) {
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());

    command.addAll(
        List.of(
            "--enable-native-access=ALL-UNNAMED",
            "-Drdma.root=" + ROOT,
            "-cp",
            System.getProperty("java.class.path"),
            main.getName()));
    Arrays.stream(arguments).map(Object::toString).forEach(command::add);
    return command;
  }

  /** Runs a program that prints nothing but numbers. */
  static double[] figures(ProcessBuilder program) {
    String out = Running.process(program).finish().succeeded().out();
    return Arrays.stream(out.strip().split("\\s+")).mapToDouble(Double::parseDouble).toArray();
  }
}
