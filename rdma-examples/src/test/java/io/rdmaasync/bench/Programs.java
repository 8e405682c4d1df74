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
  static final Path STAND_IN = ROOT.resolve("rdma-async/target/standin");
  private static final String ROUND_TRIP_NANOS = "2000";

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

  /** Gives a program the stand-in libibverbs, with a card's round trip. */
  static ProcessBuilder onStandIn(List<String> command) {
    var program = new ProcessBuilder(command);
    program.environment().put("LD_LIBRARY_PATH", STAND_IN.toString());
    program.environment().put("STANDIN_ROUND_TRIP_NS", ROUND_TRIP_NANOS);
    return program;
  }

  /** Runs a program that prints nothing but numbers. */
  static double[] figures(ProcessBuilder program) {
    String out = Running.process(program).finish().succeeded().out();
    return Arrays.stream(out.strip().split("\\s+")).mapToDouble(Double::parseDouble).toArray();
  }
}
