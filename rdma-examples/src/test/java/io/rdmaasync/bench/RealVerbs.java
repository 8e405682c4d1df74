package io.rdmaasync.bench;

import static io.rdmaasync.bench.Programs.MEBIBYTE;

import io.rdmaasync.Device;
import io.rdmaasync.DeviceInfo;
import io.rdmaasync.bench.Turns.Target;
import io.rdmaasync.tools.report.Fields;
import io.rdmaasync.tools.testing.Ports;
import io.rdmaasync.tools.testing.Running;
import java.util.ArrayList;
import java.util.List;

/** Our bandwidth tools against perftest, with both ends on one port of a real verbs device. */
final class RealVerbs {
  private static final int[] SIZES = {64 << 10, 2 << 20};
  private static final double SECONDS = 1;
  private static final int PERFTEST_LEAST_ITERATIONS = 5;

  private RealVerbs() {}

  static List<Fields> rows(Turns turns) {
    DeviceInfo device;
    try (var opened = Device.open()) {
      device = opened.info();
    }
    var rows = new ArrayList<Fields>();
    for (String command : List.of("send_bw", "write_bw", "read_bw")) {
      // Both our ends stay up between turns, since under emulation a JVM takes long to get warm.
      try (var server = Running.jar(command, "--forever --bind", Running.HOST, 0)) {
        for (int size : SIZES) {
          rows.add(row(turns, device, command, size, server.port()));
        }
      }
    }
    return rows;
  }

  private static Fields row(Turns turns, DeviceInfo device, String command, int size, int port) {
    Fields row = Turns.row(command + ", " + (size >> 10) + " KiB", Lab.describe(device), "MiB/s");
    // An unpaired run warms us up, and sizes perftest's runs to take as long as ours.
    double mebibytes = ours(command, size, port, 2 * SECONDS) * SECONDS;
    long iterations =
        Math.max(PERFTEST_LEAST_ITERATIONS + depth(size), (long) (mebibytes * MEBIBYTE / size));
    return turns.compare(
        row,
        () -> ours(command, size, port, 0.2),
        "ib_" + command,
        () -> perftest(device, command, size, iterations),
        Target.atLeast(0.95));
  }

  /**
   * Returns the operations in flight on both sides: perftest's default, or what a turn can fill.
   */
  private static int depth(int size) {
    return size == 2 << 20 ? 4 : 128;
  }

  /** Gives one of our bandwidth tools a turn against its server, and returns MiB a second. */
  static double ours(String command, int size, int port, double warmUp) {
    // One worker has one buffer, as perftest has.
    String flags =
        "--json --workers 1 --size %d --depth %d --warmup %s --duration %s"
            .formatted(size, depth(size), warmUp, SECONDS);
    Running client = Running.inJvm(command, flags, Running.HOST, port);
    return client.finish().succeeded().json().number("bytes_per_second") / MEBIBYTE;
  }

  private static double perftest(DeviceInfo device, String command, int size, long iterations) {
    int port = Ports.free();
    String program =
        "ib_%s -F -N --output=bandwidth -d %s -i %d -s %d -t %d -n %d -p %d"
            .formatted(command, device.name(), device.port(), size, depth(size), iterations, port);
    try (var server = Running.program(program)) {
      Ports.awaitListening(server, port);
      String out = Running.program(program, Running.HOST).finish().succeeded().out();
      server.finish();
      return Double.parseDouble(out.strip().lines().toList().getLast());
    }
  }
}
